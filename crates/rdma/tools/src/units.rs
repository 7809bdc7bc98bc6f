//! Sizes as people write them.

const UNITS: [(&str, usize); 4] = [
    ("GiB", 1 << 30),
    ("MiB", 1 << 20),
    ("KiB", 1 << 10),
    ("B", 1),
];

/// Takes `4096`, `4K`, `4KB` or `4 KiB`, in any case.
pub fn parse_bytes(text: &str) -> Result<usize, String> {
    let digits = text.trim().trim_end_matches(char::is_alphabetic);
    let unit = text.trim()[digits.len()..].to_uppercase();
    let prefix = unit
        .strip_suffix("IB")
        .or(unit.strip_suffix('B'))
        .unwrap_or(&unit);
    let scale = ["", "K", "M", "G"]
        .iter()
        .position(|&known| known == prefix);
    let bytes = scale
        .zip(digits.trim().parse::<usize>().ok())
        .and_then(|(scale, number)| number.checked_mul(1 << (10 * scale)));
    bytes.ok_or_else(|| "expected a size such as 4096, 64K or 1MiB".into())
}

pub fn show_bytes(bytes: usize) -> String {
    let (name, scale) = UNITS
        .into_iter()
        .find(|&(_, scale)| bytes >= scale && bytes.is_multiple_of(scale))
        .unwrap_or(("B", 1));
    format!("{} {name}", bytes / scale)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sizes_survive_being_shown() {
        for bytes in [0, 1, 1024, 1025, 3 << 20, 5 << 30] {
            assert_eq!(parse_bytes(&show_bytes(bytes)), Ok(bytes));
        }
        assert_eq!(parse_bytes(" 64k"), Ok(65536));
        assert!(
            ["", "K", "-1", "1T", "1é", "99999999999999G"]
                .iter()
                .all(|text| parse_bytes(text).is_err())
        );
    }
}
