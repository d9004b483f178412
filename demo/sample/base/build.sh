#!/bin/sh
# Builds for the architecture in WEFT_ARCH.
set -eu
mkdir -p build .cache .tmp
export TMPDIR="$PWD/.tmp" # hipcc leaves folders there

if [ -n "$DEVICE_COMPILER" ]; then
    code=.cache/$WEFT_ARCH-$(cat build.sh src/kernels.cu include/* | cksum | tr ' ' -).bin
    if [ -e "$code" ]; then
        echo "The kernels have not changed since $DEVICE_COMPILER compiled them for $WEFT_ARCH"
    else
        echo "Compiling the kernels for $WEFT_ARCH with $DEVICE_COMPILER"
        case $WEFT_VENDOR in
            nvidia) nvcc -arch="$WEFT_ARCH" -cubin -Iinclude src/kernels.cu -o "$code" ;;
            amd) HIP_PLATFORM=amd hipcc --offload-arch="$WEFT_ARCH" --cuda-device-only -include hip/hip_runtime.h \
                -c -Iinclude src/kernels.cu -o "$code" ;;
        esac
    fi
    cp "$code" build/kernels.bin
fi

echo "Compiling the kernels and their tests with cc, for a simulated $WEFT_ARCH"
case $WEFT_VENDOR in
    nvidia) chip="-D__CUDA_ARCH__=${WEFT_ARCH#sm_}0" ;;
    amd) chip="-D__${WEFT_ARCH}__" ;;
esac
cc -std=c11 -Werror=implicit-function-declaration "$chip" -Iinclude -Isim -Isrc tests/tests.c -o build/tests
