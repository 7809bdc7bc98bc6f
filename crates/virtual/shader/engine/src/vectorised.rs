//! Builds a function twice on x86-64, for the baseline and for AVX2, and picks at run time. Its
//! loops over 32 lanes are plain Rust, which the compiler turns into the host's vectors.

/// Whatever the body calls must be inlined to gain from this.
macro_rules! vectorised {
    ($visibility:vis fn $name:ident($($argument:ident: $type:ty),* $(,)?) $(-> $result:ty)? $body:block) => {
        $visibility fn $name($($argument: $type),*) $(-> $result)? {
            #[cfg(target_arch = "x86_64")]
            {
                #[target_feature(enable = "avx2,fma,f16c,bmi1,bmi2")]
                fn wide($($argument: $type),*) $(-> $result)? $body

                if $crate::HostIsa::Avx2.is_available() {
                    // SAFETY: the host has each feature that the function is built for.
                    return unsafe { wide($($argument),*) };
                }
            }
            #[inline(never)]
            fn portable($($argument: $type),*) $(-> $result)? $body

            portable($($argument),*)
        }
    };
}

pub(crate) use vectorised;
