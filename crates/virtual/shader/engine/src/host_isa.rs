//! The host's vector instructions.

use fearless_simd::Level;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum HostIsa {
    Avx2,
    Avx512,
}

impl HostIsa {
    /// The widest first.
    pub const ALL: [Self; 2] = [Self::Avx512, Self::Avx2];

    #[cfg(target_arch = "x86_64")]
    #[inline]
    pub fn is_available(self) -> bool {
        use std::arch::is_x86_feature_detected as has;
        let avx2 = has!("avx2") && has!("fma") && has!("f16c") && has!("bmi1") && has!("bmi2");
        avx2 && (self == Self::Avx2 || has!("avx512f") && has!("avx512dq") && has!("avx512bw"))
    }

    #[cfg(not(target_arch = "x86_64"))]
    pub fn is_available(self) -> bool {
        false
    }

    /// The widest vectors that the host has, within `limit`.
    pub fn simd_level(limit: Option<Self>) -> Level {
        let widest = Level::new();
        match limit {
            #[cfg(target_arch = "x86_64")]
            Some(Self::Avx2) => widest.as_avx2().map_or(widest, Level::Avx2),
            _ => widest,
        }
    }

    pub fn preferred() -> Option<Self> {
        Self::ALL.into_iter().find(|isa| isa.is_available())
    }
}
