//! NVIDIA's management library, which is loaded if the driver is installed.

use std::collections::HashMap;
use std::sync::OnceLock;

use nvml_wrapper::bitmasks::event::EventTypes;
use nvml_wrapper::enum_wrappers::device::{EccCounter, MemoryError};
use nvml_wrapper::enums::event::XidError;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, EventSet, Nvml};
use parking_lot::Mutex;

use super::Reading;
use super::nvidia::{Card, Slice};

pub(super) struct Library {
    nvml: &'static Nvml,
    events: Mutex<Events>,
}

struct Events {
    set: Option<EventSet<'static>>,
    /// Fatal errors that no reading has reported yet, by UUID.
    unread: HashMap<String, String>,
}

impl Library {
    /// `None` unless it describes every card: `nvidia-smi` says better what is wrong.
    pub(super) fn open() -> Option<(Self, Vec<Card>)> {
        static NVML: OnceLock<Option<Nvml>> = OnceLock::new();
        // Without the development package there is only the name with a version.
        let load = || {
            Nvml::builder()
                .lib_path("libnvidia-ml.so.1".as_ref())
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
        let watch = |set, device: &Device<'static>| match device.supported_event_types() {
            Ok(types) if types.contains(EventTypes::CRITICAL_XID_ERROR) => device
                .register_events(EventTypes::CRITICAL_XID_ERROR, set)
                .ok(),
            _ => Some(set),
        };
        let set = nvml
            .create_event_set()
            .ok()
            .and_then(|set| devices.iter().try_fold(set, watch));
        Some((
            Self {
                nvml,
                events: Mutex::new(Events {
                    set,
                    unread: HashMap::new(),
                }),
            },
            cards,
        ))
    }

    pub(super) fn read(&self, uuid: &str) -> Reading {
        if let Some(fault) = self.take_fault(uuid) {
            return Reading::faulty(fault);
        }
        let read = || {
            let device = self.nvml.device_by_uuid(uuid)?;
            let memory = if_known(device.memory_info())?;
            let ecc_errors =
                if_known(device.total_ecc_errors(MemoryError::Uncorrected, EccCounter::Volatile))?;
            let memory_mib = memory.map(|memory| (memory.used >> 20, memory.total >> 20));
            Ok(Reading {
                fault: None,
                ecc_errors: ecc_errors.unwrap_or(0),
                memory_mib,
            })
        };
        read().unwrap_or_else(|error: NvmlError| Reading::faulty(format!("NVML says: {error}")))
    }

    fn take_fault(&self, uuid: &str) -> Option<String> {
        const MAX_EVENTS: usize = 1000;
        let Events { set, unread } = &mut *self.events.lock();
        for event in std::iter::from_fn(|| set.as_ref()?.wait(0).ok()).take(MAX_EVENTS) {
            if let (Some(XidError::Value(xid)), Ok(uuid)) = (event.event_data, event.device.uuid())
                && let Some(meaning) = fatal_xid(xid)
            {
                unread.insert(uuid, format!("Xid {xid}: {meaning}"));
            }
        }
        unread.remove(uuid)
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
        minor: device.minor_number().ok(),
        slices,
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

/// The others, such as 13, 31 and 43, are what a buggy kernel causes on a sound card.
fn fatal_xid(xid: u64) -> Option<&'static str> {
    match xid {
        48 | 95 | 140 => Some("an uncorrectable memory error"),
        64 => Some("a bad memory page could not be retired"),
        62 | 119 | 120 | 143 => Some("its firmware stopped"),
        79 => Some("it has fallen off the bus"),
        _ => None,
    }
}
