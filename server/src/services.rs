//! What the modules that work with git and the forge share.

use std::ops::Deref;
use std::sync::Arc;

use crate::forge::Forge;
use crate::mirrors::Mirrors;
use crate::platform::Platform;

/// The [`Platform`], with the ways to reach repositories. It is cheap to clone.
#[derive(Clone)]
pub(crate) struct Services {
    pub platform: Platform,
    pub forge: Arc<dyn Forge>,
    pub mirrors: Arc<Mirrors>,
}

impl Deref for Services {
    type Target = Platform;

    fn deref(&self) -> &Platform {
        &self.platform
    }
}
