//! What NVIDIA's library tells only on Linux.

use nvml_wrapper::bitmasks::event::EventTypes;
use nvml_wrapper::enums::event::XidError;
use nvml_wrapper::{Device, EventSet, Nvml};

/// The critical errors that the driver reports, each by its number.
pub(crate) struct Xids(Option<EventSet<'static>>);

impl Xids {
    pub(crate) fn watch(nvml: &'static Nvml, devices: &[Device<'static>]) -> Self {
        let watch = |set, device: &Device<'static>| match device.supported_event_types() {
            Ok(types) if types.contains(EventTypes::CRITICAL_XID_ERROR) => device
                .register_events(EventTypes::CRITICAL_XID_ERROR, set)
                .ok(),
            _ => Some(set),
        };
        let set = nvml.create_event_set().ok();
        Self(set.and_then(|set| devices.iter().try_fold(set, watch)))
    }

    /// Those since the last call, each with the UUID of its card.
    pub(crate) fn take(&self) -> Vec<(String, u64)> {
        const MAX_EVENTS: usize = 1000;
        let events = std::iter::from_fn(|| self.0.as_ref()?.wait(0).ok()).take(MAX_EVENTS);
        let xids = events.filter_map(|event| match event.event_data? {
            XidError::Value(xid) => Some((event.device.uuid().ok()?, xid)),
            XidError::Unknown => None,
        });
        xids.collect()
    }
}

/// The N of /dev/nvidiaN.
pub(crate) fn minor_number(device: &Device) -> Option<u32> {
    device.minor_number().ok()
}
