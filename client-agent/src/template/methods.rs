//! Go's values have methods and ours have none, so `$item.Value` is rewritten as `(method "Value" $item)`.

use drover_jobspec::template::{Piece, pieces};
use gotmpl::{TemplateError, Value};

use super::arguments::{list, map};

pub(super) const FUNCTION: &str = "method";
const METHODS: [&str; 5] = ["Value", "Path", "Keys", "Values", "Tuples"];

pub(super) fn rewrite(source: &str, delimiters: (&str, &str)) -> String {
    // `operand` is where the chain of fields that is being read began.
    let (mut text, mut operand, mut opened, mut previous) = (String::new(), 0, Vec::new(), Piece::Open);
    for piece in pieces(source, delimiters) {
        match piece {
            Piece::Field(field) if previous == Piece::Word("scratch") => {
                text += &format!(" {:?}", &field[1..])
            }
            Piece::Field(field) => {
                if matches!(previous, Piece::Open | Piece::Other(_)) {
                    operand = text.len();
                }
                if METHODS.contains(&&field[1..]) {
                    let receiver = text.split_off(operand);
                    text += &format!(
                        "({FUNCTION} {:?} {})",
                        &field[1..],
                        if receiver.is_empty() { "." } else { &receiver }
                    );
                } else {
                    text += field;
                }
            }
            Piece::Open => {
                opened.push(text.len());
                text.push('(');
            }
            Piece::Close => {
                operand = opened.pop().unwrap_or(text.len());
                text.push(')');
            }
            Piece::Word(other) | Piece::Variable(other) | Piece::Other(other) => {
                operand = text.len();
                text += other;
            }
        }
        previous = piece;
    }
    text
}

/// A map's own key wins over a method of the same name.
pub(super) fn call(arguments: &[Value]) -> Result<Value, TemplateError> {
    let [Value::String(name), receiver] = arguments else {
        return Err(TemplateError::Exec("a method takes no arguments".into()));
    };
    Ok(match (&**name, receiver) {
        (_, Value::Map(entries)) if entries.contains_key(name) => entries[name].clone(),
        ("Value" | "Path", Value::String(_)) => receiver.clone(),
        ("Keys", Value::Map(entries)) => list(entries.keys().cloned()),
        ("Values", Value::Map(entries)) => list(entries.values().cloned()),
        ("Tuples", Value::Map(entries)) => {
            list(entries.iter().map(|(key, it)| map([("K", key.clone().into()), ("V", it.clone())])))
        }
        _ => Value::Nil,
    })
}
