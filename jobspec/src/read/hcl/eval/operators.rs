//! Arithmetic, comparison, logic and `?:`.

use super::{Evaluated, Evaluator, Fault, Number, Value};
use crate::{
    diagnostic::Span,
    read::hcl::syntax::{BinaryOperator, Expr, UnaryOperator},
};

impl Evaluator<'_> {
    fn operand(&mut self, operand: &Expr) -> Evaluated<Number> {
        let value = self.eval(operand)?;
        let is_runtime = matches!(&value, Value::Text(text) if text.contains("${"));
        value.to_number().map_err(|mismatch| {
            let help = is_runtime.then_some("a runtime variable has no value until the task starts");
            Fault::with_help(operand.at, format!("this operand {mismatch}"), help)
        })
    }

    pub(super) fn unary(&mut self, operator: UnaryOperator, operand: &Expr) -> Evaluated {
        match operator {
            UnaryOperator::Not => Ok((!self.eval_condition(operand)?).into()),
            UnaryOperator::Neg => finite(operand.at, self.operand(operand)?.negate()),
        }
    }

    pub(super) fn binary(
        &mut self,
        at: Span,
        operator: BinaryOperator,
        [left, right]: &[Expr; 2],
    ) -> Evaluated {
        use BinaryOperator::{
            And, Div, Eq, Greater, GreaterEq, Less, LessEq, Minus, Mod, Mul, NotEq, Or, Plus,
        };
        let mut numbers = || Ok::<_, Fault>((self.operand(left)?, self.operand(right)?));
        let order = |(left, right): (Number, Number)| left.compare(right);
        let result = match operator {
            Plus => numbers().map(|(a, b)| a.combine(b, i128::checked_add, |a, b| a + b))?,
            Minus => numbers().map(|(a, b)| a.combine(b, i128::checked_sub, |a, b| a - b))?,
            Mul => numbers().map(|(a, b)| a.combine(b, i128::checked_mul, |a, b| a * b))?,
            Mod => numbers().map(|(a, b)| a.combine(b, i128::checked_rem, |a, b| a % b))?,
            Div => numbers().map(|(a, b)| a.divide(b))?,
            Less => return Ok(order(numbers()?).is_lt().into()),
            LessEq => return Ok(order(numbers()?).is_le().into()),
            Greater => return Ok(order(numbers()?).is_gt().into()),
            GreaterEq => return Ok(order(numbers()?).is_ge().into()),
            Eq => return Ok((self.eval(left)? == self.eval(right)?).into()),
            NotEq => return Ok((self.eval(left)? != self.eval(right)?).into()),
            And => return Ok((self.eval_condition(left)? && self.eval_condition(right)?).into()),
            Or => return Ok((self.eval_condition(left)? || self.eval_condition(right)?).into()),
        };
        finite(at, result)
    }

    /// The other result is evaluated too, for its type, but a mistake in it does not count.
    pub(super) fn conditional(&mut self, [condition, yes, no]: &[Expr; 3]) -> Evaluated {
        let (chosen, other) = if self.eval_condition(condition)? { (yes, no) } else { (no, yes) };
        let chosen = self.eval(chosen)?;
        if !matches!(chosen, Value::Number(_) | Value::Bool(_)) {
            return Ok(chosen);
        }
        let mut both = [chosen, self.attempt(other)?.unwrap_or_default()];
        Value::unify(&mut both);
        let [chosen, _] = both;
        Ok(chosen)
    }
}

fn finite(at: Span, number: Option<Number>) -> Evaluated {
    number
        .map(Value::Number)
        .ok_or_else(|| Fault::new(at, "this divides by zero, or gives a number that is too large"))
}
