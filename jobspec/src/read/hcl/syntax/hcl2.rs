//! HCL2, parsed by `hcl-edit` and lowered into our tree.

use hcl_edit::{
    Decorated, Ident,
    expr::{Expression, ForExpr, FuncCall, Object, ObjectKey, TraversalOperator},
    parser,
    structure::{BlockLabel, Body, Structure},
};

use super::{
    Call, Expr, For, Form, Item, Kind, Loop, Name, Step, StepKind, SyntaxError, prescan,
    template::{self, Quoting},
};
use crate::{
    Diagnostic,
    diagnostic::Span,
    read::hcl::eval::{Number, Value},
};

pub(super) fn items(text: &str) -> Result<Vec<Item>, SyntaxError> {
    parse(text, parser::parse_body).map(|body| Lowering { text }.body(&body))
}

pub(crate) fn expression(text: &str) -> Result<Expr, SyntaxError> {
    parse(text, parser::parse_expr).map(|expression| Lowering { text }.expr(&expression))
}

/// The parser refuses an object with one key twice, which HCL allows. So a letter of the second is
/// masked, up to 26 times in a file, and keys are later taken from the original text.
fn parse<T>(text: &str, parser: fn(&str) -> Result<T, parser::Error>) -> Result<T, SyntaxError> {
    let mut masked = prescan::masked(text)?;
    let mut masks = b'A'..=b'Z';
    loop {
        let error = match parser(&masked) {
            Ok(parsed) => return Ok(parsed),
            Err(error) => error,
        };
        let start = text.floor_char_boundary(error.location().offset());
        let key = text.split_at(start).1.trim_start_matches('"');
        let is_repeated = error.message().contains("redefined object key")
            && key.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_');
        let Some(mask) = masks.next().filter(|_| is_repeated) else {
            return Err(explain(text, start, &error));
        };
        let first = text.len() - key.len();
        masked.replace_range(first..=first, &char::from(mask).to_string());
    }
}

fn explain(text: &str, start: usize, error: &parser::Error) -> SyntaxError {
    let line = text.split_at(start).0.rsplit('\n').next().unwrap_or_default();
    let in_interpolation = line.rsplit_once("${").is_some_and(|(_, inside)| !inside.contains('}'));
    let help = in_interpolation.then_some("write `$${` for a `${` that is meant for a shell");
    SyntaxError::new(Diagnostic::error(error.message()).maybe_help(help), start)
}

pub(super) fn span(node: &impl hcl_edit::Span) -> Span {
    node.span().map(Span::from).unwrap_or_default()
}

fn name(ident: &Decorated<Ident>) -> Name {
    Name { text: ident.as_str().to_owned(), at: span(ident) }
}

/// Recursion here is bounded by the parser's own limit on nesting.
pub(super) struct Lowering<'a> {
    text: &'a str,
}

impl<'a> Lowering<'a> {
    pub(super) fn source(&self, Span { start, end }: Span) -> &'a str {
        self.text.get(start..end).unwrap_or_default()
    }

    fn body(&self, body: &Body) -> Vec<Item> {
        let label = |label: &BlockLabel| Name { text: label.as_str().to_owned(), at: span(label) };
        let item = |structure: &Structure| match structure {
            Structure::Attribute(attribute) => Item {
                name: name(&attribute.key),
                labels: Vec::new(),
                form: Form::Attribute,
                value: self.expr(&attribute.value),
            },
            Structure::Block(block) => Item {
                name: name(&block.ident),
                labels: block.labels.iter().map(label).collect(),
                form: Form::Block,
                value: Expr { at: span(&block.ident), kind: Kind::Body(self.body(&block.body)) },
            },
        };
        body.iter().map(item).collect()
    }

    pub(super) fn expr(&self, expression: &Expression) -> Expr {
        let mut at = span(expression);
        let kind = match expression {
            Expression::Null(_) => Kind::Literal(Value::Null),
            Expression::Bool(flag) => Kind::Literal(Value::Bool(**flag)),
            Expression::Number(number) => {
                // The text has every digit, where the parser's value may have been rounded.
                let exact =
                    Number::parse(self.source(at)).or_else(|| Number::parse(&number.value().to_string()));
                Kind::Literal(exact.map_or(Value::Null, Value::Number))
            }
            Expression::String(text) => Kind::Literal(Value::normalised(text)),
            Expression::Array(items) => Kind::List(items.iter().map(|item| self.expr(item)).collect()),
            Expression::Object(object) => self.object(object),
            Expression::StringTemplate(parts) => template::lower(self, parts, Quoting::Quoted),
            Expression::HeredocTemplate(heredoc) => {
                let is_indented = self.source(at).starts_with("<<-");
                template::lower(
                    self,
                    &heredoc.template,
                    if is_indented { Quoting::Indented } else { Quoting::Heredoc },
                )
            }
            Expression::Parenthesis(inner) => Kind::Parenthesis(Box::new(self.expr(inner.inner()))),
            Expression::Variable(variable) => Kind::Variable(variable.as_str().to_owned()),
            Expression::Traversal(traversal) => {
                let steps = traversal.operators.iter().map(|step| self.step(step)).collect();
                Kind::Traversal(Box::new(self.expr(&traversal.expr)), steps)
            }
            Expression::FuncCall(call) => Kind::Call(Box::new(self.call(call))),
            Expression::UnaryOp(unary) => Kind::Unary(*unary.operator, Box::new(self.expr(&unary.expr))),
            Expression::BinaryOp(binary) => {
                let [left, right] = [&binary.lhs_expr, &binary.rhs_expr].map(|operand| self.expr(operand));
                at = Span { start: left.at.start, end: right.at.end };
                Kind::Binary(*binary.operator, Box::new([left, right]))
            }
            Expression::Conditional(choice) => {
                let parts = [&choice.cond_expr, &choice.true_expr, &choice.false_expr];
                Kind::Conditional(Box::new(parts.map(|part| self.expr(part))))
            }
            Expression::ForExpr(expression) => Kind::For(Box::new(self.comprehension(expression))),
        };
        Expr { at, kind }
    }

    fn object(&self, object: &Object) -> Kind {
        let keys = object.iter().map(|(key, _)| self.key(key));
        let entries: Vec<_> = keys.zip(object.iter().map(|(_, value)| self.expr(value.expr()))).collect();
        if !entries.iter().all(|(key, _)| matches!(key.kind, Kind::Literal(Value::Text(_)))) {
            return Kind::Object(entries);
        }
        let item = |(key, value): (Expr, Expr)| {
            let Kind::Literal(Value::Text(text)) = key.kind else { return None };
            Some(Item { name: Name { text, at: key.at }, labels: Vec::new(), form: Form::Attribute, value })
        };
        Kind::Body(entries.into_iter().filter_map(item).collect())
    }

    fn key(&self, key: &ObjectKey) -> Expr {
        let at = span(key);
        let written = self.source(at);
        let text = match key {
            ObjectKey::Expression(Expression::String(text)) => {
                // Its first letter may have been masked.
                let first =
                    written.chars().nth(1).filter(|first| first.is_ascii_alphanumeric() || *first == '_');
                first.into_iter().chain(text.chars().skip(first.map_or(0, |_| 1))).collect()
            }
            ObjectKey::Ident(_) | ObjectKey::Expression(Expression::Null(_)) => written.to_owned(),
            ObjectKey::Expression(computed) => return self.expr(computed),
        };
        Expr { at, kind: Kind::Literal(Value::normalised(&text)) }
    }

    fn step(&self, step: &Decorated<TraversalOperator>) -> Step {
        let at = span(step);
        let kind = match step.value() {
            TraversalOperator::GetAttr(name) => StepKind::Attribute(name.as_str().to_owned()),
            TraversalOperator::Index(index) => StepKind::Index(self.expr(index)),
            TraversalOperator::LegacyIndex(index) => StepKind::Index(Expr {
                at,
                kind: Kind::Literal(Value::Number(Number::Whole((**index).into()))),
            }),
            TraversalOperator::AttrSplat(_) => StepKind::AttributeSplat,
            TraversalOperator::FullSplat(_) => StepKind::FullSplat,
        };
        Step { at, kind }
    }

    fn call(&self, call: &FuncCall) -> Call {
        let path: Vec<_> =
            call.name.namespace.iter().chain([&call.name.name]).map(|part| part.as_str()).collect();
        Call {
            name: Name { text: path.join("::"), at: span(&call.name.name) },
            arguments: call.args.iter().map(|argument| self.expr(argument)).collect(),
            spreads_last: call.args.expand_final(),
        }
    }

    fn comprehension(&self, expression: &ForExpr) -> For {
        let ForExpr { intro, .. } = expression;
        For {
            over: self.header(intro.key_var.as_ref(), &intro.value_var, &intro.collection_expr),
            key: expression.key_expr.as_ref().map(|key| self.expr(key)),
            value: self.expr(&expression.value_expr),
            groups: expression.grouping,
            condition: expression.cond.as_ref().map(|condition| self.expr(&condition.expr)),
        }
    }

    pub(super) fn header(
        &self,
        key: Option<&Decorated<Ident>>,
        value: &Ident,
        collection: &Expression,
    ) -> Loop {
        Loop {
            key: key.map(|key| key.as_str().to_owned()),
            value: value.as_str().to_owned(),
            collection: self.expr(collection),
        }
    }
}
