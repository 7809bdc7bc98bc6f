//! Builds intrinsics.

use crate::{
    Access, Api, Builder, Builtin, INVERSE_W_COEFFICIENT, ImageShape, Machine, Op, Operand, Output,
    SamplePoint, Space, SystemValue, TextureMode, TextureOperands, Value, Values, Wide,
};

impl Builder<'_> {
    /// Appends an API-level intrinsic and returns the components of its result.
    pub fn api(&self, api: Api, args: &[Value]) -> Values {
        self.emit(Op::Api(api), api.result_type(), args)
    }

    /// Appends a machine-level intrinsic and returns the components of its result.
    pub fn machine(&self, machine: Machine, args: &[Value]) -> Values {
        self.emit(Op::Machine(machine), machine.result_type(), args)
    }

    pub fn builtin(&self, builtin: Builtin) -> Value {
        self.api(Api::LoadBuiltin(builtin), &[])[0]
    }

    pub fn store_output(&self, output: Output, value: impl Operand) {
        self.api(Api::StoreOutput(output), &[value.into_value(self)]);
    }

    /// `count` words of the push constants.
    pub fn push_constants(&self, offset_bytes: impl Operand, count: u8) -> Values {
        let access = Access::words(count).read_only();
        self.api(
            Api::LoadPushConstant(access),
            &[offset_bytes.into_value(self)],
        )
    }

    pub fn uniform(&self, word: u16) -> Value {
        self.machine(Machine::Uniform(word), &[])[0]
    }

    /// The 64-bit uniform that starts at this even word.
    pub fn uniform_wide(&self, word: u16) -> Wide {
        Wide {
            low: self.uniform(word),
            high: self.uniform(word + 1),
        }
    }

    pub fn system(&self, value: SystemValue) -> Value {
        self.machine(Machine::System(value), &[])[0]
    }

    pub fn load_global(&self, access: Access, base: Wide, offset_bytes: impl Operand) -> Values {
        let address = [base.low, base.high, offset_bytes.into_value(self)];
        self.machine(Machine::Load(Space::Global, access), &address)
    }

    /// Stores one to four words.
    pub fn store_global(&self, base: Wide, offset_bytes: impl Operand, words: &[Value]) {
        self.store_global_as(Access::words(words.len() as u8), base, offset_bytes, words);
    }

    pub fn store_global_as(
        &self,
        access: Access,
        base: Wide,
        offset_bytes: impl Operand,
        data: &[Value],
    ) {
        let mut args = Values::from_slice(&[base.low, base.high, offset_bytes.into_value(self)]);
        args.extend_from_slice(data);
        self.machine(Machine::Store(Space::Global, access), &args);
    }

    /// A smooth fragment input; `args` are the sample point's.
    pub fn interpolate(
        &self,
        coefficient: u8,
        perspective: bool,
        point: SamplePoint,
        args: &[Value],
    ) -> Value {
        let iterate = |coefficient| self.machine(Machine::Iterate { coefficient, point }, args)[0];
        if !perspective {
            return iterate(coefficient);
        }
        let w = self.frcp(iterate(INVERSE_W_COEFFICIENT));
        let multiply = Machine::PerspectiveMultiply { coefficient };
        self.machine(multiply, &[iterate(coefficient), w])[0]
    }

    /// A machine-level texture read: four words.
    pub fn texture(
        &self,
        shape: ImageShape,
        mode: TextureMode,
        operands: &TextureOperands,
    ) -> Values {
        self.machine(
            Machine::Texture(operands.describe(shape, mode)),
            &operands.pack(),
        )
    }
}
