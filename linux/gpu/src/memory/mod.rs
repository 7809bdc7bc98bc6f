// SPDX-License-Identifier: GPL-2.0 OR MIT
//! All the memory that the module allocates.

pub(crate) mod dma;
pub(crate) mod heap;
pub(crate) mod ledger;
