//! The tree that both versions of HCL are parsed into.

pub(crate) use hcl_edit::expr::{BinaryOperator, UnaryOperator};

use crate::{diagnostic::Span, read::hcl::eval::Value};

#[derive(Debug)]
pub(crate) struct Name {
    pub text: String,
    pub at: Span,
}

/// `name = value`, or `name "label" { body }`, whose value is then a [`Kind::Body`].
#[derive(Debug)]
pub(crate) struct Item {
    pub name: Name,
    pub labels: Vec<Name>,
    pub form: Form,
    pub value: Expr,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Attribute,
    Block,
}

#[derive(Debug)]
pub(crate) struct Expr {
    pub at: Span,
    pub kind: Kind,
}

#[derive(Debug)]
pub(crate) enum Kind {
    Literal(Value),
    List(Vec<Expr>),
    /// A block's content, or an object whose keys are all written out.
    Body(Vec<Item>),
    /// An object with a computed key.
    Object(Vec<(Expr, Expr)>),
    Template(Vec<Part>),
    Parenthesis(Box<Expr>),
    Variable(String),
    Traversal(Box<Expr>, Vec<Step>),
    Call(Box<Call>),
    Unary(UnaryOperator, Box<Expr>),
    Binary(BinaryOperator, Box<[Expr; 2]>),
    /// The condition, then the two results.
    Conditional(Box<[Expr; 3]>),
    For(Box<For>),
}

#[derive(Debug)]
pub(crate) struct Step {
    pub at: Span,
    pub kind: StepKind,
}

#[derive(Debug)]
pub(crate) enum StepKind {
    Attribute(String),
    Index(Expr),
    /// `.*`, which spreads only the attributes that follow it.
    AttributeSplat,
    /// `[*]`, which spreads every step that follows it.
    FullSplat,
}

#[derive(Debug)]
pub(crate) struct Call {
    pub name: Name,
    pub arguments: Vec<Expr>,
    /// The last argument is followed by `...`.
    pub spreads_last: bool,
}

/// `for key, value in collection`
#[derive(Debug)]
pub(crate) struct Loop {
    pub key: Option<String>,
    pub value: String,
    pub collection: Expr,
}

#[derive(Debug)]
pub(crate) struct For {
    pub over: Loop,
    /// Makes the result an object.
    pub key: Option<Expr>,
    pub value: Expr,
    /// The value is followed by `...`, which gathers those with one key into a list.
    pub groups: bool,
    pub condition: Option<Expr>,
}

#[derive(Debug)]
pub(crate) enum Part {
    Text(String),
    Value(Expr),
    If(Expr, Vec<Part>, Vec<Part>),
    For(Loop, Vec<Part>),
}

impl Item {
    /// Empty unless the value is a block's content or a plain object.
    pub(crate) fn body(&self) -> &[Item] {
        if let Kind::Body(items) = &self.value.kind { items } else { &[] }
    }

    /// The name and the labels.
    pub(crate) fn heading(&self) -> Span {
        Span { start: self.name.at.start, end: self.labels.last().unwrap_or(&self.name).at.end }
    }
}
