//! A choice of frames.

use std::fmt;
use std::str::FromStr;

/// Frames count from 1, and both ends are included.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frames {
    first: u64,
    last: u64,
}

impl Frames {
    pub const ALL: Self = Self {
        first: 1,
        last: u64::MAX,
    };

    pub fn contains(self, frame: u64) -> bool {
        (self.first..=self.last).contains(&frame)
    }

    pub fn ends_before(self, frame: u64) -> bool {
        self.last < frame
    }
}

impl FromStr for Frames {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| {
            text.trim()
                .parse::<u64>()
                .map_err(|_| "expected N, FIRST-LAST or FIRST-")
        };
        let (first, last) = text.split_once('-').unwrap_or((text, text));
        let first = number(first)?;
        let last = if last.trim().is_empty() {
            u64::MAX
        } else {
            number(last)?
        };
        match first {
            0 => Err("frames count from 1"),
            _ if last < first => Err("the last frame comes before the first"),
            _ => Ok(Self { first, last }),
        }
    }
}

impl fmt::Display for Frames {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.last {
            u64::MAX => write!(f, "{}-", self.first),
            last if last == self.first => write!(f, "{last}"),
            last => write!(f, "{}-{last}", self.first),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranges_read_as_they_are_written() {
        for (text, inside, outside) in [("7", 7, 8), ("2-5", 5, 1), ("3-", u64::MAX, 2)] {
            let frames: Frames = text.parse().unwrap();
            assert!(frames.contains(inside) && !frames.contains(outside));
            assert_eq!(frames.to_string(), text);
        }
        for text in [
            "",
            "-",
            "-3",
            "0",
            "5-2",
            "1-2-3",
            "x",
            "99999999999999999999",
        ] {
            assert!(text.parse::<Frames>().is_err(), "{text}");
        }
    }
}
