//! Strings with `${...}` or `%{...}` in them, and heredocs.
//!
//! White space is trimmed line by line and across directives, so a template is first laid out flat.

use hcl_edit::template::{Directive, Element, Strip, Template};

use super::{
    Expr, Kind, Loop, Part,
    hcl2::{Lowering, span},
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Quoting {
    Quoted,
    Heredoc,
    /// `<<-`, which drops the indentation that all lines share.
    Indented,
}

enum Token {
    /// In a heredoc, at most one line.
    Text(String),
    Marker(Marker, Strip),
}

enum Marker {
    Value(Expr),
    If(Expr),
    For(Loop),
    Else,
    End,
}

pub(super) fn lower(lowering: &Lowering, template: &Template, quoting: Quoting) -> Kind {
    let mut tokens = Vec::new();
    flatten(lowering, template, quoting, &mut tokens);
    strip(&mut tokens);
    if quoting == Quoting::Indented {
        dedent(&mut tokens);
    }
    Kind::Template(nest(&mut tokens.into_iter()).0)
}

fn flatten(lowering: &Lowering, template: &Template, quoting: Quoting, tokens: &mut Vec<Token>) {
    for element in template {
        match element {
            Element::Literal(text) if quoting == Quoting::Quoted => {
                tokens.push(Token::Text(text.value().clone()))
            }
            // The parser's own text has been dedented by other rules than Nomad's.
            Element::Literal(text) => {
                let text = lowering.source(span(text)).replace("$${", "${").replace("%%{", "%{");
                tokens.extend(text.split_inclusive('\n').map(|line| Token::Text(line.to_owned())));
            }
            Element::Interpolation(value) => {
                tokens.push(Token::Marker(Marker::Value(lowering.expr(&value.expr)), value.strip));
            }
            Element::Directive(directive) => flatten_directive(lowering, directive, quoting, tokens),
        }
    }
}

fn flatten_directive(lowering: &Lowering, directive: &Directive, quoting: Quoting, tokens: &mut Vec<Token>) {
    let mut section = |marker, strip, body| {
        tokens.push(Token::Marker(marker, strip));
        flatten(lowering, body, quoting, tokens);
    };
    let end = match directive {
        Directive::If(choice) => {
            let first = &choice.if_expr;
            section(Marker::If(lowering.expr(&first.cond_expr)), first.strip, &first.template);
            choice.else_expr.iter().for_each(|other| section(Marker::Else, other.strip, &other.template));
            choice.endif_expr.strip
        }
        Directive::For(repeat) => {
            let start = &repeat.for_expr;
            let over = lowering.header(start.key_var.as_ref(), &start.value_var, &start.collection_expr);
            section(Marker::For(over), start.strip, &start.template);
            repeat.endfor_expr.strip
        }
    };
    tokens.push(Token::Marker(Marker::End, end));
}

/// `~` trims the text next to it.
fn strip(tokens: &mut [Token]) {
    for second in 1..tokens.len() {
        match tokens.get_mut(second - 1..=second) {
            Some([Token::Text(text), Token::Marker(_, strip)]) if strip.strip_start() => {
                text.truncate(text.trim_end().len());
            }
            Some([Token::Marker(_, strip), Token::Text(text)]) if strip.strip_end() => {
                *text = text.trim_start().to_owned();
            }
            _ => {}
        }
    }
}

/// Lines of nothing but white space neither count nor change.
fn dedent(tokens: &mut [Token]) {
    let mut lines = Vec::new();
    let mut starts_line = true;
    for token in tokens {
        match token {
            Token::Marker(..) if starts_line => return,
            Token::Marker(..) => {}
            Token::Text(text) => {
                let ends_line = text.ends_with('\n');
                if starts_line && !(ends_line && text.trim().is_empty()) {
                    lines.push(text);
                }
                starts_line = ends_line;
            }
        }
    }
    let shared = lines.iter().map(|line| line.chars().take_while(|c| c.is_whitespace()).count()).min();
    for line in lines {
        *line = line.chars().skip(shared.unwrap_or(0)).collect();
    }
}

/// The parts up to the end of the section, and whether an `else` ended it.
fn nest(tokens: &mut impl Iterator<Item = Token>) -> (Vec<Part>, bool) {
    let mut parts = Vec::new();
    while let Some(token) = tokens.next() {
        match token {
            Token::Text(text) => match parts.last_mut() {
                Some(Part::Text(before)) => before.push_str(&text),
                _ => parts.push(Part::Text(text)),
            },
            Token::Marker(Marker::Value(value), _) => parts.push(Part::Value(value)),
            Token::Marker(Marker::If(condition), _) => {
                let (then, has_else) = nest(tokens);
                parts.push(Part::If(condition, then, if has_else { nest(tokens).0 } else { Vec::new() }));
            }
            Token::Marker(Marker::For(over), _) => parts.push(Part::For(over, nest(tokens).0)),
            Token::Marker(Marker::Else, _) => return (parts, true),
            Token::Marker(Marker::End, _) => break,
        }
    }
    (parts, false)
}
