//! Numbers that keep or just break a schema.

use rand::RngExt;
use serde_json::{Number, Value};

use super::{Rng, Rule, Shape};
use crate::text::json::{float, integer, is_whole};

/// Works on decimal digits, as people mean it: 0.58 is a multiple of 0.01.
pub(super) fn is_multiple(number: &Number, step: &Number) -> bool {
    let ((digits, power), (step_digits, step_power)) = (decimal(number), decimal(step));
    if step_digits == 0 {
        return true;
    }
    match u32::try_from(step_power - power) {
        Ok(shift) => {
            digits == 0
                || 10_u128
                    .checked_pow(shift)
                    .and_then(|scale| scale.checked_mul(step_digits))
                    .is_some_and(|step| digits % step == 0)
        }
        Err(_) => (step_power..power).fold(digits % step_digits, |rest, _| rest * 10 % step_digits) == 0,
    }
}

/// The size of a number as digits and a power of ten.
fn decimal(number: &Number) -> (u128, i32) {
    if let Some(whole) = integer(number) {
        return (whole.unsigned_abs(), 0);
    }
    let text = format!("{:e}", float(number).abs());
    let (mantissa, power) = text.split_once('e').unwrap_or_default();
    let places = mantissa.split_once('.').map_or(0, |(_, places)| places.len() as i32);
    (mantissa.replace('.', "").parse().unwrap_or(0), power.parse().unwrap_or(0) - places)
}

fn whole(value: i128) -> Value {
    Number::from_i128(value).map_or_else(|| Value::from(value as f64), Value::Number)
}

/// Drops the noise of binary arithmetic, so that 3 × 0.1 is 0.3.
fn tidy(value: f64) -> Value {
    let value = format!("{value:.14e}").parse().unwrap_or(value);
    if value.fract() == 0.0 && value.abs() < 1e15 { whole(value as i128) } else { value.into() }
}

/// The number `steps` of the schema's own grain away from a limit. With no steps, the nearest on the side of `inward`.
pub(crate) fn step_from(shape: &Shape, limit: &Number, steps: i8, inward: i8) -> Value {
    let upward = if steps == 0 { inward > 0 } else { steps > 0 };
    let grain = shape.first(|node| node.multiple_of.as_ref());
    match grain {
        None if is_whole(limit) && float(limit).abs() < 1e19 => {
            whole(integer(limit).unwrap_or(float(limit) as i128) + i128::from(steps))
        }
        None if shape.types().has(super::Types::FRACTION) || is_whole(limit) => match steps {
            0 => limit.clone().into(),
            _ => tidy(float(limit) + f64::from(steps) * (float(limit).abs() * 1e-9).max(0.01)),
        },
        _ => {
            let (grain, on_grain) = grain.map_or((1.0, false), |grain| (float(grain), is_multiple(limit, grain)));
            let at = float(limit) / grain;
            tidy(
                grain
                    * if on_grain {
                        at.round() + f64::from(steps)
                    } else if upward {
                        at.ceil()
                    } else {
                        at.floor()
                    },
            )
        }
    }
}

/// A modest number within the limits.
pub(super) fn sample(shape: &Shape, fraction: bool, rng: &mut Rng) -> Value {
    const USUAL: (f64, f64) = (1.0, 100.0);
    let limits = |rules: [Rule; 2]| {
        shape
            .nodes()
            .flat_map(|node| &node.limits)
            .filter(move |(rule, _)| rules.contains(rule))
            .map(|(_, limit)| float(limit))
    };
    let least = limits([Rule::Minimum, Rule::ExclusiveMinimum]).fold(f64::MIN, f64::max);
    let most = limits([Rule::Maximum, Rule::ExclusiveMaximum]).fold(f64::MAX, f64::min);
    let grain = shape.nodes().filter_map(|node| node.multiple_of.as_ref()).map(float).reduce(|a, b| a * b);
    let span = USUAL
        .1
        .max(grain.unwrap_or(0.0) * 10.0)
        .max(least.abs().min(most.abs()) * f64::from(least > 0.0 || most < 0.0) * 1e-6);
    let low = if most <= USUAL.0 { least.max(most - span) } else { least.max(USUAL.0) };
    let high = most.min(low + span);
    let drawn = low + (high - low) * rng.random::<f64>();
    match grain {
        Some(grain) if !fraction && grain.fract() != 0.0 && rng.random() => tidy(drawn.round()),
        Some(grain) => tidy((drawn / grain).round() * grain),
        None if !fraction => whole(drawn.round() as i128),
        None if high - low < 0.1 => drawn.into(),
        None => tidy((drawn * 100.0).round() / 100.0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multiples_are_decimal() {
        for (number, step, holds) in [
            ("0.58", "0.01", true),
            ("0.585", "0.01", false),
            ("1e308", "0.5", true),
            ("1e308", "0.123456789", false),
            ("-9", "3", true),
            ("0", "7.5", true),
        ] {
            assert_eq!(is_multiple(&number.parse().unwrap(), &step.parse().unwrap()), holds, "{number} {step}");
        }
    }
}
