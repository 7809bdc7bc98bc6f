//! The control loops with which the firmware picks a performance state, and their settings.
//!
//! A level is a hundred times a voltage step. Fields that hold floats hold their bits.

use core::ffi::CStr;

use super::float::{self, SIGN, ratio};
use crate::hardware_data::{Ladder, Performance, SCALE, STEPS};
use crate::{Structure, Wire};

/// The firmware's clock.
pub const TICKS_PER_MS: u32 = 24_000;
/// No derivation of it is known.
pub const MOST_MILLIWATTS: u32 = 37_237;

const STEP: u32 = 100;
const TOP: u32 = STEP * (STEPS as u32 - 1);
const MOST_UTILISATION: u32 = 95;
const UNBOUNDED: u32 = bits(65536.0);
const SENSORS: u64 = 0b110_1001_0101_1000;

const fn bits(value: f32) -> u32 {
    value.to_bits()
}

const fn word(value: f32) -> u64 {
    value.to_bits() as u64
}

const fn key(name: &[u8; 4]) -> u64 {
    u32::from_be_bytes(*name) as u64
}

/// Declares each setting with its property in the device tree, and its value when that is absent.
macro_rules! settings {
    ($($field:ident $name:literal = $default:expr;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct Settings {
            pub period_ticks: u32,
            $(pub $field: u32,)*
        }

        impl Settings {
            /// The period is our choice: every device tree has one.
            pub const DEFAULT: Self = Self { period_ticks: 16 * TICKS_PER_MS, $($field: $default,)* };

            pub fn read<E>(
                period_ticks: u32,
                property: impl Fn(&CStr) -> Result<Option<u32>, E>,
            ) -> Result<Self, E> {
                Ok(Self { period_ticks, $($field: property($name)?.unwrap_or($default),)* })
            }
        }
    };
}

settings! {
    least_level c"apple,sgx-gpu-pwr-min-duty-cycle" = 40;
    power_floor c"apple,sgx-gpu-pwr-integral-min-clamp" = 0;
    power_periods c"apple,sgx-gpu-pwr-filter-time-constant" = 313;
    power_ki c"apple,sgx-gpu-pwr-integral-gain" = bits(0.020_212_9);
    power_kp c"apple,sgx-gpu-pwr-proportional-gain" = bits(5.283_185_5);
    peak_ms c"apple,sgx-gpu-ppm-filter-time-constant-ms" = 16;
    peak_ki c"apple,sgx-gpu-ppm-ki" = bits(150.0);
    peak_kp c"apple,sgx-gpu-ppm-kp" = bits(0.25);
    base_step c"apple,sgx-gpu-perf-base-pstate" = 1;
    utilisation c"apple,sgx-gpu-perf-tgt-utilization" = 85;
    dead_zone c"apple,sgx-gpu-perf-dz" = 0;
    boost_utilisation c"apple,sgx-gpu-perf-boost-min-util" = 95;
    boost_step c"apple,sgx-gpu-perf-boost-ce-step" = 50;
    reset_rounds c"apple,sgx-gpu-perf-reset-iters" = 6;
    drop_threshold c"apple,sgx-gpu-perf-filter-drop-threshold" = 0;
    load_floor c"apple,sgx-gpu-perf-integral-min-clamp" = 0;
    load_periods c"apple,sgx-gpu-perf-filter-time-constant" = 5;
    load_periods_2 c"apple,sgx-gpu-perf-filter-time-constant2" = 200;
    load_ki c"apple,sgx-gpu-perf-integral-gain" = bits(0.7975);
    load_ki_2 c"apple,sgx-gpu-perf-integral-gain2" = bits(0.7975);
    load_kp c"apple,sgx-gpu-perf-proportional-gain" = bits(5.4);
    load_kp_2 c"apple,sgx-gpu-perf-proportional-gain2" = bits(5.4);
    se_periods c"apple,sgx-gpu-se-filter-time-constant" = 9;
    se_periods_2 c"apple,sgx-gpu-se-filter-time-constant-1" = 3;
    se_ki c"apple,sgx-gpu-se-ki" = bits(-50.0);
    se_ki_2 c"apple,sgx-gpu-se-ki-1" = bits(-100.0);
    se_kp c"apple,sgx-gpu-se-kp" = bits(-5.0);
    se_kp_2 c"apple,sgx-gpu-se-kp-1" = bits(-5.0);
    se_inactive c"apple,sgx-gpu-se-inactive-threshold" = 2500;
    se_engage c"apple,sgx-gpu-se-engagement-criteria" = 600;
    se_engage_tolerance c"apple,sgx-gpu-se-engagement-tolerance" = 2;
    se_reset_tolerance c"apple,sgx-gpu-se-reset-tolerance" = 4;
    se_reset c"apple,sgx-gpu-se-reset-criteria" = 50;
    average_target_periods c"apple,sgx-gpu-avg-power-target-filter-tc" = 1;
    average_ms c"apple,sgx-gpu-avg-power-filter-tc-ms" = 248;
    average_ki c"apple,sgx-gpu-avg-power-ki-only" = bits(16.875);
    average_kp c"apple,sgx-gpu-avg-power-kp" = bits(2.42);
    average_least_level c"apple,sgx-gpu-avg-power-min-duty-cycle" = 40;
    release_celsius c"apple,sgx-gpu-fast-die0-release-temp" = 80;
    heat_margin_celsius c"apple,sgx-gpu-fast-die0-prop-tgt-delta" = 0;
    heat_ki c"apple,sgx-gpu-fast-die0-integral-gain" = bits(200.0);
    heat_kp c"apple,sgx-gpu-fast-die0-proportional-gain" = bits(120.0);
}

/// Properties that choose forms of the loops which are not built here.
pub const UNSUPPORTED: [&CStr; 3] = [
    c"apple,sgx-gpu-turbo-controller-input",
    c"apple,sgx-gpu-avg-power-ki",
    c"apple,sgx-gpu-avg-power-input-filter-tc",
];

structures! {
    /// A filter and a proportional-integral controller. Six loops have this form.
    Loop[0x84] Sourced {
        0x00 window: u32, inferred;
        /// The weights of the old value and of the new.
        0x0c keep: u32;
        0x14 take: u32;
        0x1c ki: u32;
        0x24 integral_bounds: [u32; 2];
        0x2c kp: u32;
        0x34 slope: u32, inferred;
        0x38 levels: [u32; 3];
        0x44 margin: u32;
        0x48 float_target: u32, inferred;
        0x4c target: u32;
        0x58 filter_ms: u32;
        0x60 filter_ticks: u64;
        0x80 first_level: u32, inferred;
    }

    /// The same with two filters and two controllers.
    DoubleLoop[0x38] Sourced {
        0x00 keep: [u32; 2];
        0x08 take: [u32; 2];
        0x10 ki: [u32; 2];
        0x18 integral_bounds: [u32; 2];
        0x20 kp: [u32; 2];
        0x28 slope: u32, inferred;
        0x2c levels: [u32; 3];
    }

    /// Follows the hardware data. Offsets count from the start of that.
    Power[0xb758] Sourced {
        0x5384 period_ticks: [u32; 2];
        0x53c0 base_level: u32;
        0x5400 second_base_level: u32;
        0x5440 scales: Ladder;
        0x5d38 power: Loop;
        0x5df0 peak: Loop;
        0x5ea8 utilisation: u32;
        0x5eb0 boost_and_reset: [u32; 3];
        0x5ec8 drop_threshold: u32;
        0x5ecc load: DoubleLoop;
        0x5f0c second_utilisation: u32;
        0x5f14 dead_zone: u32;
        0x5f40 first_load_level: u32, inferred;
        0x7574 float_least_level: u32;
        0x757c highest_mhz: u32;
        0x7590 least_level: u32;
        0x75f0 release_centicelsius: u32;
        0x75f8 heat: Loop;
        0x7a9e turbo: Loop;
        0x7c5c average_target_weights: [u32; 2];
        0x7c64 average_target_window: u32;
        0x7c68 average_target_ms: u32;
        0x7c6c average_target_ticks: u64;
        0x7d3c average: Loop;
        0x7ed8 se: DoubleLoop;
        0x7f14 float_period_us: u32;
        0x7f24 se_ms: [u32; 2];
        0x7f2c se_ticks: [u64; 2];
        0x7f68 period_us: u32;
        0x7f6c periods_in_33_ms: u32;
        0x7f70 se_criteria: [u32; 5];
        0x7fc0 second_least_level: u32;
        0x81ac unknown_loop: Loop;
        0x8ed0 unknown_status: u64;
        0xb698 unknown_page: u64;
    }, constants {
        0x5390 unknown_5390: u32 = 4, word(1.0), 0, 0, 0, 0, 0, 1, 1;
        0x53c4 unknown_53c4: u32 = 1, TOP as u64, 0, 100;
        0x53e0 unknown_53e0: u32 = 4, word(1.0), 0, 1, 1;
        0x5404 unknown_5404: u32 = 1, TOP as u64, 0, 100;
        0x5ec0 unknown_5ec0: u32 = 6, 1;
        0x7570 unknown_7570: u32 = UNBOUNDED as u64;
        0x7578 float_top_level: u32 = word(TOP as f32);
        0x7598 unknown_7598: u32 = word(100.0), TOP as u64, 0, word(0.8), word(0.2);
        0x75e8 temperature_sensors: u64 = SENSORS;
        0x7b3a unknown_7b3a: u32 = 200;
        0x7b52 unknown_7b52: u32 = 700, word(64.0), UNBOUNDED as u64;
        0x7bf0 top_level: u32 = TOP as u64;
        0x7c48 milliwatts: u32 = MOST_MILLIWATTS as u64, MOST_MILLIWATTS as u64, MOST_MILLIWATTS as u64;
        0x7ecc unknown_7ecc: u32 = 50, 1;
        0x7f18 unknown_7f18: u32 = 1400;
        0x7f40 unknown_7f40: u32 = UNBOUNDED as u64;
        0x7fb0 unknown_7fb0: u32 = UNBOUNDED as u64;
        0x7fc4 second_top_level: u32 = TOP as u64;
        0xb6a0 sensor_key: u32 = key(b"g0TR");
        0xb708 sensor_keys: u32 = key(b"g0t0"), key(b"g0t1"), key(b"g0EB"), key(b"g0EL");
    }
}

/// Offsets in [`Power`] of 16-bit limits that start at their largest.
const LIMITS: core::ops::Range<usize> = 0x6f6f..0x736f;

/// The weights of a filter over this many periods.
fn weights(periods: u32) -> [u32; 2] {
    let periods = periods.max(1);
    [ratio(periods - 1, periods), ratio(1, periods)]
}

fn ticks(ms: u32) -> u64 {
    u64::from(ms) * u64::from(TICKS_PER_MS)
}

impl Loop {
    /// A loop that may choose any level from `least_level` up, and starts at the top.
    fn new(periods: u32, least_level: u32, ki: u32, kp: u32) -> Self {
        let [keep, take] = weights(periods);
        Self {
            window: periods.saturating_mul(4),
            keep,
            take,
            ki,
            kp,
            integral_bounds: [0, UNBOUNDED],
            levels: [least_level, TOP, TOP],
            first_level: TOP,
            ..Self::ZERO
        }
    }
}

impl DoubleLoop {
    fn new(periods: [u32; 2], ki: [u32; 2], kp: [u32; 2]) -> Self {
        let weights = periods.map(weights);
        Self {
            keep: weights.map(|[keep, _]| keep),
            take: weights.map(|[_, take]| take),
            ki,
            kp,
            ..Self::ZERO
        }
    }
}

impl Settings {
    pub const fn period_ms(&self) -> u32 {
        self.period_ticks / TICKS_PER_MS
    }

    /// Whether the levels and percentages lie in their ranges.
    pub fn is_sound(&self) -> bool {
        self.period_ms() > 0
            && (1..STEPS as u32).contains(&self.base_step)
            && self.least_level.max(self.average_least_level) <= TOP
            && self.utilisation.max(self.boost_utilisation) <= 100
            && self.dead_zone <= self.utilisation
            && self.load_floor <= MOST_UTILISATION
            && self.power_floor <= MOST_MILLIWATTS
    }

    /// Fills the zeroed bytes of a [`Power`], but for its two addresses.
    pub fn build(&self, out: &mut [u8], performance: &Performance) {
        Power::put_constants(out, 0);
        for offset in LIMITS.step_by(u16::SIZE) {
            (i16::MAX as u16).put_at(out, offset);
        }
        let [.., highest_mhz] = performance.highest_mhz;
        Power::highest_mhz.put(out, highest_mhz);
        Power::period_ticks.put(out, [self.period_ticks; 2]);
        Power::scales.put(out, [SCALE; STEPS]);
        Power::least_level.put(out, self.least_level);
        Power::second_least_level.put(out, self.least_level);
        Power::float_least_level.put(out, ratio(self.least_level, 1));
        self.put_power_loops(out);
        self.put_load_loop(out);
        self.put_se_loop(out);
        self.put_other_loops(out);
    }

    /// An integral gain for each second, as one for each period.
    fn per_period(&self, ki: u32) -> u32 {
        float::scale(ki, self.period_ms(), 1000)
    }

    fn base_level(&self) -> u32 {
        self.base_step.saturating_mul(STEP)
    }

    fn put_power_loops(&self, out: &mut [u8]) {
        let (floor, most) = (ratio(self.power_floor, 1), ratio(MOST_MILLIWATTS, 1));
        let timed = |ms: u32, least_level, ki, kp| Loop {
            target: MOST_MILLIWATTS,
            filter_ms: ms,
            filter_ticks: ticks(ms - ms % self.period_ms().max(1)),
            ..Loop::new(
                ms / self.period_ms().max(1),
                least_level,
                self.per_period(ki),
                kp,
            )
        };
        let power = Loop {
            window: 625,
            integral_bounds: [floor, most],
            slope: SIGN | ratio(TOP, MOST_MILLIWATTS),
            target: MOST_MILLIWATTS,
            ..Loop::new(
                self.power_periods,
                self.least_level,
                self.power_ki,
                self.power_kp,
            )
        };
        let peak = Loop {
            integral_bounds: [floor, UNBOUNDED],
            levels: [self.least_level, TOP, 0],
            first_level: 0,
            ..timed(self.peak_ms, self.least_level, self.peak_ki, self.peak_kp)
        };
        let average = Loop {
            float_target: most,
            ..timed(
                self.average_ms,
                self.average_least_level,
                self.average_ki,
                self.average_kp,
            )
        };
        Power::power.put(out, power);
        Power::peak.put(out, peak);
        Power::average.put(out, average);
        let periods = self.average_target_periods;
        let ms = periods.saturating_mul(self.period_ms());
        Power::average_target_weights.put(out, weights(periods));
        Power::average_target_window.put(out, periods.saturating_mul(4));
        Power::average_target_ms.put(out, ms);
        Power::average_target_ticks.put(out, ticks(ms));
    }

    fn put_load_loop(&self, out: &mut [u8]) {
        let (base, target) = (
            self.base_level(),
            self.utilisation.saturating_sub(self.dead_zone),
        );
        let load = DoubleLoop {
            integral_bounds: [self.load_floor, MOST_UTILISATION].map(|bound| ratio(bound, 1)),
            slope: ratio(TOP.saturating_sub(base), MOST_UTILISATION),
            levels: [base, TOP, base],
            ..DoubleLoop::new(
                [self.load_periods, self.load_periods_2],
                [self.load_ki, self.load_ki_2],
                [self.load_kp, self.load_kp_2],
            )
        };
        Power::load.put(out, load);
        for field in [
            Power::base_level,
            Power::second_base_level,
            Power::first_load_level,
        ] {
            field.put(out, base);
        }
        Power::utilisation.put(out, target);
        Power::second_utilisation.put(out, target);
        Power::dead_zone.put(out, self.dead_zone);
        Power::drop_threshold.put(out, self.drop_threshold);
        Power::boost_and_reset.put(
            out,
            [self.boost_utilisation, self.boost_step, self.reset_rounds],
        );
    }

    /// No source says what the device tree's `se` stands for.
    fn put_se_loop(&self, out: &mut [u8]) {
        let (periods, period_ms) = ([self.se_periods, self.se_periods_2], self.period_ms());
        let ki = [self.se_ki, self.se_ki_2].map(|ki| self.per_period(ki));
        let se = DoubleLoop {
            integral_bounds: [0, UNBOUNDED],
            levels: [STEP, TOP, self.base_level()],
            ..DoubleLoop::new(periods, ki, [self.se_kp, self.se_kp_2])
        };
        let ms = periods.map(|periods| periods.saturating_mul(period_ms));
        Power::se.put(out, se);
        Power::se_ms.put(out, ms);
        Power::se_ticks.put(out, ms.map(ticks));
        Power::period_us.put(out, period_ms * 1000);
        Power::float_period_us.put(out, ratio(period_ms * 1000, 1));
        Power::periods_in_33_ms.put(out, (33 + period_ms / 2) / period_ms.max(1));
        let criteria = [
            self.se_inactive,
            self.se_engage,
            self.se_engage_tolerance,
            self.se_reset_tolerance,
            self.se_reset,
        ];
        Power::se_criteria.put(out, criteria);
    }

    fn put_other_loops(&self, out: &mut [u8]) {
        let heat_ki = float::scale(self.heat_ki, self.period_ticks, 1000 * TICKS_PER_MS);
        let heat = Loop {
            margin: self.heat_margin_celsius.saturating_mul(100),
            target: 11_000,
            ..Loop::new(1, self.least_level, heat_ki, self.heat_kp)
        };
        let turbo = Loop {
            window: 0,
            slope: SIGN | ratio(STEP, 65536),
            float_target: ratio(3000, 1),
            target: 10_150,
            ..Loop::new(200, TOP - STEP, const { bits(1.15) }, ratio(250, 1))
        };
        let unknown = Loop {
            window: 4,
            target: TOP,
            ..Loop::new(32, TOP - STEP, ratio(5, 1), ratio(15, 1))
        };
        Power::release_centicelsius.put(out, self.release_celsius.saturating_mul(100));
        Power::heat.put(out, heat);
        Power::turbo.put(out, turbo);
        Power::unknown_loop.put(out, unknown);
    }
}
