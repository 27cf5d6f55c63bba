//! Functions of numbers.

use std::cmp::Ordering;

use super::{Arguments, Function, Host, Number, Outcome, Value, mistake};

pub(super) const ALL: &[Function] = &[
    Function("abs(number)", |args, _| {
        let number = args.number()?;
        finite(if number.to_f64() < 0.0 { number.negate() } else { Some(number) })
    }),
    Function("ceil(number)", |args, _| round(args.number()?, f64::ceil)),
    Function("floor(number)", |args, _| round(args.number()?, f64::floor)),
    Function("log(number, base)", |args, _| {
        finite(Number::real(args.number()?.to_f64().log(args.number()?.to_f64())))
    }),
    Function("max(number, ...)", |args, _| extreme(args, Ordering::Greater)),
    Function("min(number, ...)", |args, _| extreme(args, Ordering::Less)),
    Function("parseint(string, base)", parse_integer),
    Function("pow(number, power)", |args, _| {
        finite(Number::real(args.number()?.to_f64().powf(args.number()?.to_f64())))
    }),
    Function("range([start,] limit [, step])", range),
    Function("signum(number)", |args, _| Ok(Number::Whole(args.number()?.compare(ZERO) as i128).into())),
];

const ZERO: Number = Number::Whole(0);
/// The same as Nomad's.
const MAX_RANGE: usize = 1024;

fn finite(number: Option<Number>) -> Outcome {
    number.map(Value::Number).ok_or_else(|| mistake("the result is not a finite number"))
}

fn round(number: Number, how: fn(f64) -> f64) -> Outcome {
    finite(if let Number::Real(real) = number { Number::real(how(real)) } else { Some(number) })
}

fn extreme(args: &mut Arguments, wanted: Ordering) -> Outcome {
    let first = args.number()?;
    let others = args.all(Arguments::number)?.into_iter();
    Ok(others.fold(first, |best, next| if next.compare(best) == wanted { next } else { best }).into())
}

fn parse_integer(args: &mut Arguments, _: &mut Host) -> Outcome {
    let (text, base) = (args.text()?, args.integer()?);
    if !(2..=62).contains(&base) {
        return Err(mistake("the base must be from 2 to 62"));
    }
    let digit = |c: char| {
        // Past base 36, capitals are digits of their own.
        let value = c.to_digit(36)? + if base > 36 && c.is_ascii_uppercase() { 26 } else { 0 };
        (i64::from(value) < base).then_some(i128::from(value))
    };
    let digits = Some(text.strip_prefix(['-', '+']).unwrap_or(&text)).filter(|digits| !digits.is_empty());
    let add = |sum: i128, c| sum.checked_mul(base.into())?.checked_add(digit(c)?);
    let size = digits.and_then(|digits| digits.chars().try_fold(0, add));
    let size = size.ok_or_else(|| mistake(format!("{text:?} is not a whole number in base {base}")))?;
    Ok(Number::Whole(if text.starts_with('-') { -size } else { size }).into())
}

fn range(args: &mut Arguments, _: &mut Host) -> Outcome {
    let first = args.number()?;
    let (start, limit) = if args.is_empty() { (ZERO, first) } else { (first, args.number()?) };
    let towards = limit.compare(start);
    let step = if args.is_empty() { Number::Whole(towards as i128) } else { args.number()? };
    if towards.is_ne() && step.compare(ZERO) != towards {
        return Err(mistake("the step must lead from the start towards the limit"));
    }
    let numbers =
        std::iter::successors(Some(start), |last| last.combine(step, i128::checked_add, |a, b| a + b));
    let before_limit = |number: &Number| towards.is_ne() && limit.compare(*number) == towards;
    let numbers: Vec<_> = numbers.take_while(before_limit).take(MAX_RANGE + 1).collect();
    if numbers.len() > MAX_RANGE {
        return Err(mistake(format!("it would give more than {MAX_RANGE} numbers")));
    }
    Ok(numbers.into_iter().collect())
}
