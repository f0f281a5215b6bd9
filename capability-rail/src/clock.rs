//! The time, which the core takes as an argument.

use std::time::SystemTime;

use capability_core::Timestamp;

pub(crate) fn now() -> Timestamp {
    SystemTime::now().into()
}
