//! HCL2, parsed by `hcl-edit` and lowered into our tree.

use std::{borrow::Cow, collections::BTreeSet};

use hcl_edit::{
    Decorated, Ident,
    expr::{Expression, ForExpr, FuncCall, Object, ObjectKey, TraversalOperator},
    parser,
    structure::{BlockLabel, Body, Structure},
};

use super::{
    Call, Expr, For, Form, Item, Kind, Loop, Name, Step, StepKind, SyntaxError,
    template::{self, Quoting},
};
use crate::{
    Diagnostic,
    diagnostic::Span,
    read::hcl::eval::{Number, Value},
};

pub(super) fn items(text: &str) -> Result<Vec<Item>, SyntaxError> {
    let body = parser::parse_body(&masked(text)).map_err(|error| explain(text, &error))?;
    Ok(Lowering { text }.body(&body))
}

pub(crate) fn expression(text: &str) -> Result<Expr, SyntaxError> {
    let expression = parser::parse_expr(text).map_err(|error| explain(text, &error))?;
    Ok(Lowering { text }.expr(&expression))
}

/// The parser ends a heredoc at any line that starts with its delimiter, such as `EOF)`. This hides
/// those lines from it, moving no byte. A heredoc's text is taken from the original.
fn masked(text: &str) -> Cow<'_, str> {
    let mut masked = Cow::Borrowed(text);
    let mut open: Option<&str> = None;
    let mut start = 0;
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        match open {
            Some(delimiter) if content == delimiter => open = None,
            Some(delimiter) if content.starts_with(delimiter) => {
                let first = start + line.len() - line.trim_start().len();
                masked.to_mut().replace_range(first..=first, "?");
            }
            Some(_) => {}
            None => open = heredoc_opened_by(content),
        }
        start += line.len();
    }
    masked
}

fn heredoc_opened_by(line: &str) -> Option<&str> {
    let (before, marker) = line.rsplit_once("<<")?;
    let delimiter = marker.strip_prefix('-').unwrap_or(marker);
    let is_word =
        !delimiter.is_empty() && delimiter.bytes().all(|c| c.is_ascii_alphanumeric() || b"_-".contains(&c));
    (is_word && !before.contains('#') && !before.contains("//")).then_some(delimiter)
}

fn explain(text: &str, error: &parser::Error) -> SyntaxError {
    let reported = text.floor_char_boundary(error.location().offset());
    // The parser gives no place for a `%{` that starts no directive.
    let stray = (reported == 0).then(|| stray_directive(text)).flatten();
    let start = stray.unwrap_or(reported);
    let line = text.split_at(start).0.rsplit('\n').next().unwrap_or_default();
    let in_interpolation = line.rsplit_once("${").is_some_and(|(_, inside)| !inside.contains('}'));
    let diagnostic = match stray {
        Some(_) => {
            Diagnostic::error("`%{` must start an `if` or a `for`").help("write `%%{` for the text `%{`")
        }
        None => Diagnostic::error(error.message())
            .maybe_help(in_interpolation.then_some("write `$${` for a `${` that is meant for a shell")),
    };
    SyntaxError { diagnostic, at: (start..start + 1).into(), reached: start }
}

fn stray_directive(text: &str) -> Option<usize> {
    let keywords = BTreeSet::from(["if", "else", "endif", "for", "endfor"]);
    text.match_indices("%{").map(|(start, _)| start).find(|start| {
        let (before, after) = text.split_at(*start);
        let word =
            after.trim_start_matches(['%', '{', '~', ' ']).split(|c: char| !c.is_alphanumeric()).next();
        !before.ends_with('%') && !keywords.contains(word.unwrap_or_default())
    })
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
        let written = |key: &ObjectKey| match key {
            ObjectKey::Ident(ident) => Some(name(ident)),
            ObjectKey::Expression(Expression::String(text)) => {
                Some(Name { text: text.value().clone(), at: span(text) })
            }
            ObjectKey::Expression(Expression::Null(null)) => {
                Some(Name { text: "null".to_owned(), at: span(null) })
            }
            ObjectKey::Expression(_) => None,
        };
        if let Some(names) = object.iter().map(|(key, _)| written(key)).collect::<Option<Vec<_>>>() {
            let values = object.iter().map(|(_, value)| self.expr(value.expr()));
            let item = |(name, value)| Item { name, labels: Vec::new(), form: Form::Attribute, value };
            return Kind::Body(names.into_iter().zip(values).map(item).collect());
        }
        let key = |key: &ObjectKey| match key {
            ObjectKey::Ident(ident) => Expr { at: span(ident), kind: Kind::Literal(ident.as_str().into()) },
            ObjectKey::Expression(Expression::Null(null)) => {
                Expr { at: span(null), kind: Kind::Literal("null".into()) }
            }
            ObjectKey::Expression(expression) => self.expr(expression),
        };
        Kind::Object(object.iter().map(|(name, value)| (key(name), self.expr(value.expr()))).collect())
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
