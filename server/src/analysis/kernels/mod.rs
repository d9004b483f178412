//! The kernels that builds make, and what a change did to them. They inform, and never decide a verdict.

mod compare;
mod markdown;
mod store;
mod view;

pub(super) use compare::record;
pub(crate) use markdown::add_kernel_changes;
pub(crate) use store::{drop_unused_kernels, store_kernel_set, store_kernels};
pub(super) use view::attach;
pub(crate) use view::kernel_changes;
