//! Declares each block once: its Rust type, its JSON and HCL names, and its defaults.
//!
//! Reading, diffing and the support table all walk the [`Shape`] that a declaration yields.

use super::{draft::Draft, view::Viewed};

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
    pub rust: &'static str,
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

impl Block {
    /// The field that the block's label fills.
    pub(crate) fn label(&self) -> Option<&Field> {
        self.fields.iter().find(|field| field.hcl == Spelling::Label)
    }
}

impl Field {
    /// What a job's author calls it.
    pub(crate) fn name(&self) -> &'static str {
        match self.hcl {
            Spelling::Named(name) => name,
            Spelling::Label | Spelling::Derived => self.rust,
        }
    }
}

impl Shape {
    /// The kind of block that this is one or many of.
    pub(crate) fn block(self) -> Option<&'static Block> {
        match self {
            Self::Block(block) | Self::List(&Self::Block(block)) | Self::Map(&Self::Block(block)) => {
                Some(block)
            }
            _ => None,
        }
    }
}

/// A type that a field can have.
pub(crate) trait Shaped: Viewed {
    const SHAPE: Shape;

    /// The draft was checked against [`Self::SHAPE`] when it was made, so this can't fail.
    fn from_draft(draft: &Draft) -> Self;

    /// Whether the value says nothing, so that a stored record can leave it out.
    fn is_blank(&self) -> bool {
        false
    }
}

/// Each field is `name: Type as "JsonName" [in "hcl_name" | in label | in derived] [= default];`.
/// The HCL name is the Rust name unless one is given.
///
/// An optional field under `+ stored only` is kept in records. No file can set it, and no JSON shows it.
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
        $(+ stored only { $(#[$stored_doc:meta])* $stored:ident: $stored_type:ty; })?
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, serde::Deserialize)]
        #[serde(default)]
        $visibility struct $name {$(
            $(#[$field_doc])*
            #[serde(rename = $json)]
            $visibility $field: $type,
        )* $(
            $(#[$stored_doc])*
            pub $stored: $stored_type,
        )?}

        impl Default for $name {
            fn default() -> Self {
                Self { $($field: blocks!(@default $($default)?),)* $($stored: None,)? }
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                use serde::ser::SerializeMap;
                // Clients of the API expect every field. Stored records leave out the blank ones.
                let whole = serializer.is_human_readable();
                let wanted = [$(whole || !blocks!(@implied self.$field $(, $default)?)),*];
                let count = wanted.iter().filter(|is| **is).count();
                $(let $stored = self.$stored.as_ref().filter(|_| !whole);)?
                let mut map = serializer.serialize_map(Some(count $(+ usize::from($stored.is_some()))?))?;
                let mut wanted = wanted.into_iter();
                $(if wanted.next() == Some(true) {
                    map.serialize_entry($json, &self.$field)?;
                })*
                $(if let Some(value) = $stored {
                    map.serialize_entry(stringify!($stored), value)?;
                })?
                map.end()
            }
        }

        const _: () = {
            use $crate::model::{
                draft::Draft,
                schema::{Block, Field, Shape, Shaped},
                view::{Member, View, Viewed},
            };

            const BLOCK: &Block = &Block {
                name: stringify!($name),
                fields: &[$(Field {
                    rust: stringify!($field),
                    json: $json,
                    hcl: blocks!(@spelling $field $($hcl)?),
                    shape: <$type>::SHAPE,
                }),*],
            };

            impl Shaped for $name {
                const SHAPE: Shape = Shape::Block(BLOCK);

                fn from_draft(draft: &Draft) -> Self {
                    Self {$(
                        $field: match draft.get($json) {
                            Some(written) => Shaped::from_draft(written),
                            None => blocks!(@default $($default)?),
                        },
                    )* $($stored: None,)?}
                }
            }

            impl Viewed for $name {
                fn view(&self) -> View<'_> {
                    let values = [$({
                        let default: $type = blocks!(@default $($default)?);
                        (&self.$field as &dyn Viewed, self.$field == default)
                    }),*];
                    View::Block(BLOCK, Member::all(BLOCK, &values))
                }
            }
        };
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

            fn from_draft(draft: &$crate::model::draft::Draft) -> Self {
                String::from_draft(draft).into()
            }

            fn is_blank(&self) -> bool {
                self.as_str().is_empty()
            }
        }

        impl $crate::model::view::Viewed for $name {
            fn view(&self) -> $crate::model::view::View<'_> {
                $crate::model::view::View::Text(self.as_str())
            }
        }
    )*};
}
