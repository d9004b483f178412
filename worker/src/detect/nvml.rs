//! NVIDIA's management library, which is loaded if the driver is installed.

use std::collections::{HashMap, HashSet};
use std::sync::OnceLock;

use nvml_wrapper::enum_wrappers::device::{EccCounter, MemoryError};
use nvml_wrapper::enums::device::SampleValue;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::structs::device::FieldId;
use nvml_wrapper::sys_exports::field_id::NVML_FI_DEV_GET_GPU_RECOVERY_ACTION;
use nvml_wrapper::{Device, Nvml};
use parking_lot::Mutex;

use super::nvidia::{Card, Slice, Status, is_harmless};
use crate::platform::{self, Xids};

pub(super) struct Library {
    nvml: &'static Nvml,
    events: Mutex<Events>,
}

struct Events {
    xids: Xids,
    /// By UUID: each card's last fatal Xid, and who has been told of it. Every slice of a card must be.
    fatal: HashMap<String, (u64, HashSet<String>)>,
}

impl Library {
    /// `None` unless it describes every card: `nvidia-smi` says better what is wrong.
    pub(super) fn open() -> Option<(Self, Vec<Card>)> {
        static NVML: OnceLock<Option<Nvml>> = OnceLock::new();
        let load = || {
            Nvml::builder()
                .lib_path(platform::NVML_LIBRARY.as_ref())
                .init()
                .ok()
        };
        let nvml = NVML.get_or_init(load).as_ref()?;
        let devices = (0..nvml.device_count().ok()?).map(|index| nvml.device_by_index(index));
        let devices = devices.collect::<Result<Vec<_>, _>>().ok()?;
        let cards = devices
            .iter()
            .zip(0..)
            .map(|(device, index)| describe(nvml, device, index));
        let cards = cards.collect::<Result<_, _>>().ok()?;
        Some((
            Self {
                nvml,
                events: Mutex::new(Events {
                    xids: Xids::watch(nvml, &devices),
                    fatal: HashMap::new(),
                }),
            },
            cards,
        ))
    }

    /// `reader` is the id of the card, or of one of its slices.
    pub(super) fn status(&self, uuid: &str, reader: &str) -> Status {
        let read = || {
            let device = self.nvml.device_by_uuid(uuid)?;
            let memory = if_known(device.memory_info())?;
            let ecc_errors =
                if_known(device.total_ecc_errors(MemoryError::Uncorrected, EccCounter::Volatile))?;
            Ok(Status {
                recovery_action: recovery_action(&device).map(str::to_owned),
                lacks_fabric: lacks_fabric(self.nvml, &device),
                ecc_errors: ecc_errors.unwrap_or(0),
                memory_mib: memory.map(|memory| (memory.used >> 20, memory.total >> 20)),
                ..Status::default()
            })
        };
        Status {
            xid: self.unread_xid(uuid, reader),
            ..read()
                .unwrap_or_else(|error: NvmlError| Status::failed(format!("NVML says: {error}")))
        }
    }

    fn unread_xid(&self, uuid: &str, reader: &str) -> Option<u64> {
        let Events { xids, fatal } = &mut *self.events.lock();
        for (card, xid) in xids.take() {
            if !is_harmless(xid) {
                fatal.insert(card, (xid, HashSet::new()));
            }
        }
        let (xid, told) = fatal.get_mut(uuid)?;
        told.insert(reader.to_owned()).then_some(*xid)
    }
}

/// As `nvidia-smi` names it. Older drivers do not say.
fn recovery_action(device: &Device) -> Option<&'static str> {
    let fields = device.field_values_for(&[FieldId(NVML_FI_DEV_GET_GPU_RECOVERY_ACTION)]);
    let action = match fields.ok()?.pop()?.ok()?.value.ok()? {
        SampleValue::U32(action) => u64::from(action),
        SampleValue::U64(action) => action,
        _ => return None,
    };
    match action {
        0 => None,
        1 => Some("Reset"),
        2 => Some("Reboot"),
        3 => Some("Drain P2P"),
        4 => Some("Drain and Reset"),
        _ => Some("Other"),
    }
}

/// The wrapper has no method for this, so it calls the library itself.
fn lacks_fabric(nvml: &Nvml, device: &Device) -> bool {
    const SUCCESS: u32 = 0;
    const NOT_SUPPORTED: u32 = 3;
    const NOT_STARTED: u8 = 1;
    const IN_PROGRESS: u8 = 2;
    const COMPLETED: u8 = 3;
    let Ok(ask) = nvml.lib().nvmlDeviceGetGpuFabricInfo else {
        return false;
    };
    // SAFETY: the structure holds only integers, so zeroes are valid, and the handle lives as long as `device`.
    let (result, info) = unsafe {
        let mut info = std::mem::zeroed();
        (ask(device.handle(), &raw mut info), info)
    };
    result == SUCCESS
        && match info.state {
            NOT_STARTED | IN_PROGRESS => true,
            COMPLETED => !matches!(info.status, SUCCESS | NOT_SUPPORTED),
            _ => false,
        }
}

fn describe(nvml: &Nvml, device: &Device, index: u32) -> Result<Card, NvmlError> {
    let memory_mib = |device: &Device| device.memory_info().ok().map(|memory| memory.total >> 20);
    let capability = device.cuda_compute_capability()?;
    let slices = device
        .mig_mode()
        .is_ok_and(|mode| mode.current != 0)
        .then(|| {
            let slices = (0..device.mig_device_count().unwrap_or(0))
                .filter_map(|at| device.mig_device_by_index(at).ok());
            slices
                .filter_map(|slice| {
                    Some(Slice {
                        uuid: slice.uuid().ok()?,
                        memory_mib: memory_mib(&slice),
                    })
                })
                .collect()
        });
    Ok(Card {
        index,
        uuid: Some(device.uuid()?),
        name: device.name()?,
        capability: Some((
            capability.major.unsigned_abs(),
            capability.minor.unsigned_abs(),
        )),
        memory_mib: memory_mib(device),
        driver: nvml
            .sys_driver_version()
            .ok()
            .and_then(|version| version.parse().ok()),
        minor: platform::minor_number(device),
        slices,
        is_numa_node: device.numa_node_id().is_ok(),
    })
}

/// A question that this card or driver does not take is no sign of sickness.
fn if_known<T>(answer: Result<T, NvmlError>) -> Result<Option<T>, NvmlError> {
    match answer {
        Err(error @ (NvmlError::GpuLost | NvmlError::ResetRequired | NvmlError::Unknown)) => {
            Err(error)
        }
        answer => Ok(answer.ok()),
    }
}
