//! Operand codecs: how an operand's gathered bits name a register, constant or table entry.

use crate::bits::{Pattern, Scatter, Word, low_mask, sign_extend};
use crate::{File, Flags, Operand, Size};

/// One thing that an operand can be. Positions are within the operand's gathered bits.
#[derive(Clone, Debug, Default)]
pub(super) struct Case {
    pub file: File,
    pub size: Size,
    pub is_signed: bool,
    /// The conditions are settled; `usual_mask` marks the usual values among the rest.
    pub template: Pattern,
    pub usual_mask: u64,
    pub number: Scatter,
    pub flags: Scatter,
}

impl Case {
    /// The gathered bits of `operand`, and which of them matter.
    fn gather(&self, operand: Operand) -> Option<(u64, u64)> {
        let mut number = u64::from(operand.number);
        if self.is_signed {
            number &= low_mask(self.number.width);
            if sign_extend(number, self.number.width) as u32 != operand.number {
                return None;
            }
        }
        let mut gathered = self.template;
        let fits = self.number.settle(&mut gathered, number, u64::MAX)
            && self
                .flags
                .settle(&mut gathered, u64::from(operand.flags.0), u64::MAX);
        fits.then_some((gathered.bits.0[0], gathered.settled.0[0]))
    }
}

#[derive(Clone, Debug, Default)]
pub(super) struct Codec {
    pub cases: Vec<Case>,
}

impl Codec {
    pub fn decode(&self, gathered: u64) -> Option<Operand> {
        let matches =
            |case: &&Case| (gathered ^ case.template.bits.0[0]) & case.template.settled.0[0] == 0;
        let case = self.cases.iter().find(matches)?;
        let word = Word::from_low(gathered);
        let number = case.number.get(&word);
        Some(Operand {
            file: case.file,
            size: case.size,
            flags: Flags(case.flags.get(&word) as u8),
            number: if case.is_signed {
                sign_extend(number, case.number.width) as u32
            } else {
                number as u32
            },
        })
    }

    /// Settles `operand` at `bits`. False, leaving `pattern` alone, if no case can hold it there.
    pub fn encode(&self, operand: Operand, bits: &Scatter, pattern: &mut Pattern) -> bool {
        for case in self
            .cases
            .iter()
            .filter(|case| (case.file, case.size) == (operand.file, operand.size))
        {
            let Some((value, care)) = case
                .gather(operand)
                .filter(|&(value, care)| bits.holds(value, care))
            else {
                continue;
            };
            let mut attempt = *pattern;
            if bits.settle(&mut attempt, value, care) {
                if case.usual_mask != 0 {
                    bits.suggest(&mut attempt, value, case.usual_mask);
                }
                *pattern = attempt;
                return true;
            }
        }
        false
    }
}
