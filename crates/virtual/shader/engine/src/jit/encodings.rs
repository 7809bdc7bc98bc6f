//! The vector instructions that the JIT uses, each in its AVX2 and its AVX-512 form.

use iced_x86::Code;

use crate::HostIsa;

#[derive(Clone, Copy)]
pub struct Vector([Code; 2]);

impl Vector {
    pub fn code(self, isa: HostIsa) -> Code {
        self.0[usize::from(isa == HostIsa::Avx512)]
    }
}

macro_rules! vectors {
    ($($name:ident $avx2:ident $avx512:ident;)*) => {
        $(pub const $name: Vector = Vector([Code::$avx2, Code::$avx512]);)*
    };
}

// Comparisons write a vector with AVX2 and a mask register with AVX-512.
vectors! {
    LOAD        VEX_Vmovups_ymm_ymmm256               EVEX_Vmovups_zmm_k1z_zmmm512;
    STORE       VEX_Vmovups_ymmm256_ymm               EVEX_Vmovups_zmmm512_k1z_zmm;
    BROADCAST   VEX_Vbroadcastss_ymm_m32              EVEX_Vbroadcastss_zmm_k1z_xmmm32;
    BROADCAST_LOWEST VEX_Vbroadcastss_ymm_xmm         EVEX_Vbroadcastss_zmm_k1z_xmmm32;
    INSERT_QUAD VEX_Vinsertf128_ymm_ymm_xmmm128_imm8  EVEX_Vinsertf32x4_zmm_k1z_zmm_xmmm128_imm8;
    FILL_QUADS  VEX_Vbroadcastf128_ymm_m128           EVEX_Vbroadcastf32x4_zmm_k1z_m128;
    PERMUTE     VEX_Vpermilps_ymm_ymmm256_imm8        EVEX_Vpermilps_zmm_k1z_zmmm512b32_imm8;
    LOOK_UP     VEX_Vpermd_ymm_ymm_ymmm256            EVEX_Vpermd_zmm_k1z_zmm_zmmm512b32;
    LOOK_UP_BYTES VEX_Vpshufb_ymm_ymm_ymmm256         EVEX_Vpshufb_zmm_k1z_zmm_zmmm512;

    ADD         VEX_Vpaddd_ymm_ymm_ymmm256            EVEX_Vpaddd_zmm_k1z_zmm_zmmm512b32;
    SUB         VEX_Vpsubd_ymm_ymm_ymmm256            EVEX_Vpsubd_zmm_k1z_zmm_zmmm512b32;
    MUL         VEX_Vpmulld_ymm_ymm_ymmm256           EVEX_Vpmulld_zmm_k1z_zmm_zmmm512b32;
    MUL_EVEN_U  VEX_Vpmuludq_ymm_ymm_ymmm256          EVEX_Vpmuludq_zmm_k1z_zmm_zmmm512b64;
    MUL_EVEN_S  VEX_Vpmuldq_ymm_ymm_ymmm256           EVEX_Vpmuldq_zmm_k1z_zmm_zmmm512b64;
    AND         VEX_Vpand_ymm_ymm_ymmm256             EVEX_Vpandd_zmm_k1z_zmm_zmmm512b32;
    NOT_AND     VEX_Vpandn_ymm_ymm_ymmm256            EVEX_Vpandnd_zmm_k1z_zmm_zmmm512b32;
    OR          VEX_Vpor_ymm_ymm_ymmm256              EVEX_Vpord_zmm_k1z_zmm_zmmm512b32;
    XOR         VEX_Vpxor_ymm_ymm_ymmm256             EVEX_Vpxord_zmm_k1z_zmm_zmmm512b32;
    MIN_S       VEX_Vpminsd_ymm_ymm_ymmm256           EVEX_Vpminsd_zmm_k1z_zmm_zmmm512b32;
    MAX_S       VEX_Vpmaxsd_ymm_ymm_ymmm256           EVEX_Vpmaxsd_zmm_k1z_zmm_zmmm512b32;
    MIN_U       VEX_Vpminud_ymm_ymm_ymmm256           EVEX_Vpminud_zmm_k1z_zmm_zmmm512b32;
    MAX_U       VEX_Vpmaxud_ymm_ymm_ymmm256           EVEX_Vpmaxud_zmm_k1z_zmm_zmmm512b32;
    SHL         VEX_Vpsllvd_ymm_ymm_ymmm256           EVEX_Vpsllvd_zmm_k1z_zmm_zmmm512b32;
    SHR_U       VEX_Vpsrlvd_ymm_ymm_ymmm256           EVEX_Vpsrlvd_zmm_k1z_zmm_zmmm512b32;
    SHR_S       VEX_Vpsravd_ymm_ymm_ymmm256           EVEX_Vpsravd_zmm_k1z_zmm_zmmm512b32;
    SHL_BY      VEX_Vpslld_ymm_ymm_imm8               EVEX_Vpslld_zmm_k1z_zmmm512b32_imm8;
    SHR_U_BY    VEX_Vpsrld_ymm_ymm_imm8               EVEX_Vpsrld_zmm_k1z_zmmm512b32_imm8;
    SHR_S_BY    VEX_Vpsrad_ymm_ymm_imm8               EVEX_Vpsrad_zmm_k1z_zmmm512b32_imm8;
    SHL_PAIRS   VEX_Vpsllq_ymm_ymm_imm8               EVEX_Vpsllq_zmm_k1z_zmmm512b64_imm8;
    SHR_PAIRS   VEX_Vpsrlq_ymm_ymm_imm8               EVEX_Vpsrlq_zmm_k1z_zmmm512b64_imm8;
    EQUAL       VEX_Vpcmpeqd_ymm_ymm_ymmm256          EVEX_Vpcmpeqd_kr_k1_zmm_zmmm512b32;
    GREATER     VEX_Vpcmpgtd_ymm_ymm_ymmm256          EVEX_Vpcmpgtd_kr_k1_zmm_zmmm512b32;

    F_ADD       VEX_Vaddps_ymm_ymm_ymmm256            EVEX_Vaddps_zmm_k1z_zmm_zmmm512b32_er;
    F_SUB       VEX_Vsubps_ymm_ymm_ymmm256            EVEX_Vsubps_zmm_k1z_zmm_zmmm512b32_er;
    F_MUL       VEX_Vmulps_ymm_ymm_ymmm256            EVEX_Vmulps_zmm_k1z_zmm_zmmm512b32_er;
    F_DIV       VEX_Vdivps_ymm_ymm_ymmm256            EVEX_Vdivps_zmm_k1z_zmm_zmmm512b32_er;
    F_MIN       VEX_Vminps_ymm_ymm_ymmm256            EVEX_Vminps_zmm_k1z_zmm_zmmm512b32_sae;
    F_MAX       VEX_Vmaxps_ymm_ymm_ymmm256            EVEX_Vmaxps_zmm_k1z_zmm_zmmm512b32_sae;
    F_SQRT      VEX_Vsqrtps_ymm_ymmm256               EVEX_Vsqrtps_zmm_k1z_zmmm512b32_er;
    F_ROUND     VEX_Vroundps_ymm_ymmm256_imm8         EVEX_Vrndscaleps_zmm_k1z_zmmm512b32_imm8_sae;
    F_COMPARE   VEX_Vcmpps_ymm_ymm_ymmm256_imm8       EVEX_Vcmpps_kr_k1_zmm_zmmm512b32_imm8_sae;
    FMA_SCALE   VEX_Vfmadd213ps_ymm_ymm_ymmm256       EVEX_Vfmadd213ps_zmm_k1z_zmm_zmmm512b32_er;
    FMA_ADD_TO  VEX_Vfmadd231ps_ymm_ymm_ymmm256       EVEX_Vfmadd231ps_zmm_k1z_zmm_zmmm512b32_er;

    FROM_INT    VEX_Vcvtdq2ps_ymm_ymmm256             EVEX_Vcvtdq2ps_zmm_k1z_zmmm512b32_er;
    TO_INT      VEX_Vcvttps2dq_ymm_ymmm256            EVEX_Vcvttps2dq_zmm_k1z_zmmm512b32_sae;
    FROM_HALVES VEX_Vcvtph2ps_ymm_xmmm128             EVEX_Vcvtph2ps_zmm_k1z_ymmm256_sae;
    TO_HALVES   VEX_Vcvtps2ph_xmmm128_ymm_imm8        EVEX_Vcvtps2ph_ymmm256_k1z_zmm_imm8_sae;
    WIDEN       VEX_Vpmovzxwd_ymm_xmmm128             EVEX_Vpmovzxwd_zmm_k1z_ymmm256;
}

/// The immediates of `F_COMPARE`.
#[derive(Clone, Copy)]
pub enum Predicate {
    Equal = 0x00,
    Unordered = 0x03,
    Less = 0x11,
    LessOrEqual = 0x12,
    GreaterOrEqual = 0x1d,
}

/// The immediates of `F_ROUND`, with the inexact exception off. `TO_HALVES` reads the low two bits.
#[derive(Clone, Copy)]
pub enum Rounding {
    NearestEven = 8,
    Down = 9,
    Up = 10,
    TowardZero = 11,
}
