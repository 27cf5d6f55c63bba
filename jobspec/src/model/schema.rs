//! Declares each block once: its Rust type, its JSON and HCL names, and its defaults.
//!
//! Reading, diffing and the support table all walk the [`Shape`] that a declaration yields.

use std::collections::BTreeMap;

/// What a field holds.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Shape {
    Text,
    Integer,
    Flag,
    Duration,
    Any,
    List(&'static Shape),
    Map(&'static Shape),
    Block(&'static Block),
}

#[derive(Debug)]
pub(crate) struct Block {
    /// The name of the Rust type.
    pub name: &'static str,
    pub fields: &'static [Field],
}

#[derive(Debug)]
pub(crate) struct Field {
    pub json: &'static str,
    pub hcl: Spelling,
    pub shape: Shape,
}

/// How a field is written in HCL.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Spelling {
    Named(&'static str),
    /// The label of its block, as in `task "web"`.
    Label,
    /// Derived from other fields; only JSON sets it directly.
    Derived,
}

pub(crate) trait Shaped {
    const SHAPE: Shape;

    /// Whether the value says nothing, so that a stored record can leave it out.
    fn is_blank(&self) -> bool {
        false
    }
}

macro_rules! shaped {
    ($($(for<$item:ident>)? ($type:ty) $shape:expr, $blank:expr;)*) => {$(
        impl$(<$item: Shaped>)? Shaped for $type {
            const SHAPE: Shape = $shape;

            fn is_blank(&self) -> bool {
                let blank: fn(&Self) -> bool = $blank;
                blank(self)
            }
        }
    )*};
}

shaped! {
    (String) Shape::Text, String::is_empty;
    (i64) Shape::Integer, |number| *number == 0;
    (bool) Shape::Flag, |flag| !flag;
    (super::GoDuration) Shape::Duration, |duration| duration.is_zero();
    (serde_json::Value) Shape::Any, serde_json::Value::is_null;
    for<T> (Option<T>) T::SHAPE, Option::is_none;
    for<T> (Box<T>) T::SHAPE, |_| false;
    for<T> (Vec<T>) Shape::List(&T::SHAPE), Vec::is_empty;
    for<T> (BTreeMap<String, T>) Shape::Map(&T::SHAPE), BTreeMap::is_empty;
}

/// Each field is `name: Type as "JsonName" [in "hcl_name" | in label | in derived] [= default];`.
/// The HCL name is the Rust name unless one is given.
macro_rules! blocks {
    (@spelling $field:ident) => { $crate::model::schema::Spelling::Named(stringify!($field)) };
    (@spelling $field:ident label) => { $crate::model::schema::Spelling::Label };
    (@spelling $field:ident derived) => { $crate::model::schema::Spelling::Derived };
    (@spelling $field:ident $hcl:literal) => { $crate::model::schema::Spelling::Named($hcl) };
    (@default) => { Default::default() };
    (@default $default:expr) => { $default };
    (@implied $value:expr) => { $crate::model::schema::Shaped::is_blank(&$value) };
    (@implied $value:expr, $default:expr) => { false };
    ($(
        $(#[$doc:meta])*
        $visibility:vis struct $name:ident {$(
            $(#[$field_doc:meta])*
            $field:ident: $type:ty as $json:literal $(in $hcl:tt)? $(= $default:expr)?;
        )*}
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
        #[serde(default)]
        $visibility struct $name {$(
            $(#[$field_doc])*
            #[serde(rename = $json)]
            $visibility $field: $type,
        )*}

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: blocks!(@default $($default)?),)* }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                // Clients of the API expect every field. Stored records leave out the blank ones.
                let whole = serializer.is_human_readable();
                let wanted = [$(whole || !blocks!(@implied self.$field $(, $default)?)),*];
                let mut map = serializer.serialize_map(Some(wanted.iter().filter(|is| **is).count()))?;
                let mut wanted = wanted.into_iter();
                $(if wanted.next() == Some(true) {
                    map.serialize_entry($json, &self.$field)?;
                })*
                map.end()
            }
        }

        impl $crate::model::schema::Shaped for $name {
            const SHAPE: $crate::model::schema::Shape =
                $crate::model::schema::Shape::Block(&$crate::model::schema::Block {
                    name: stringify!($name),
                    fields: &[$($crate::model::schema::Field {
                        json: $json,
                        hcl: blocks!(@spelling $field $($hcl)?),
                        shape: <$type as $crate::model::schema::Shaped>::SHAPE,
                    }),*],
                });
        }
    )*};
}

/// A closed set of words. A word outside it can be read, and then fails validation.
macro_rules! choices {
    ($(
        $(#[$doc:meta])*
        pub enum $name:ident { $($(#[$variant_doc:meta])* $variant:ident = $word:literal,)* }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
        #[serde(from = "String")]
        pub enum $name {
            $($(#[$variant_doc])* $variant,)*
            /// Any other word, or none. Validation refuses it wherever it would have an effect.
            Other(Box<str>),
        }

        impl $name {
            /// Every valid word.
            pub const WORDS: &[&str] = &[$($word),*];

            /// The word as a job file has it.
            pub fn as_str(&self) -> &str {
                match self {
                    $(Self::$variant => $word,)*
                    Self::Other(word) => word,
                }
            }
        }

        impl From<String> for $name {
            fn from(word: String) -> Self {
                match word.as_str() {
                    $($word => Self::$variant,)*
                    _ => Self::Other(word.into()),
                }
            }
        }

        impl Default for $name {
            fn default() -> Self {
                Self::Other(Box::default())
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_str(self.as_str())
            }
        }

        impl $crate::model::schema::Shaped for $name {
            const SHAPE: $crate::model::schema::Shape = $crate::model::schema::Shape::Text;

            fn is_blank(&self) -> bool {
                self.as_str().is_empty()
            }
        }
    )*};
}
