//! The types that blocks are made of.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{
    GoDuration,
    draft::{Content, Draft},
    schema::{Shape, Shaped},
    view::{View, Viewed},
};

macro_rules! primitives {
    ($($type:ty: $shape:ident, $content:pat => $read:expr, $this:ident => $view:expr;)*) => {$(
        impl Shaped for $type {
            const SHAPE: Shape = Shape::$shape;

            fn from_draft(draft: &Draft) -> Self {
                if let $content = &draft.content { $read } else { Self::default() }
            }

            fn is_blank(&self) -> bool {
                *self == Self::default()
            }
        }

        impl Viewed for $type {
            fn view(&self) -> View<'_> {
                let $this = self;
                View::$shape($view)
            }
        }
    )*};
}

primitives! {
    String: Text, Content::Text(text) => text.clone(), text => text;
    i64: Integer, Content::Integer(number) => *number, number => *number;
    bool: Flag, Content::Flag(flag) => *flag, flag => *flag;
    GoDuration: Duration, Content::Integer(nanos) => GoDuration(*nanos), duration => *duration;
    Value: Any, Content::Any(value) => value.clone(), value => value;
}

impl<T: Shaped> Shaped for Option<T> {
    const SHAPE: Shape = T::SHAPE;

    fn from_draft(draft: &Draft) -> Self {
        Some(T::from_draft(draft))
    }

    fn is_blank(&self) -> bool {
        self.is_none()
    }
}

impl<T: Viewed> Viewed for Option<T> {
    fn view(&self) -> View<'_> {
        self.as_ref().map_or(View::Absent, T::view)
    }
}

impl<T: Shaped> Shaped for Box<T> {
    const SHAPE: Shape = T::SHAPE;

    fn from_draft(draft: &Draft) -> Self {
        Box::new(T::from_draft(draft))
    }
}

impl<T: Viewed> Viewed for Box<T> {
    fn view(&self) -> View<'_> {
        T::view(self)
    }
}

impl<T: Shaped> Shaped for Vec<T> {
    const SHAPE: Shape = Shape::List(&T::SHAPE);

    fn from_draft(draft: &Draft) -> Self {
        draft.items().iter().map(T::from_draft).collect()
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Viewed> Viewed for Vec<T> {
    fn view(&self) -> View<'_> {
        View::List(self.iter().map(|item| item as &dyn Viewed).collect())
    }
}

impl<T: Shaped> Shaped for BTreeMap<String, T> {
    const SHAPE: Shape = Shape::Map(&T::SHAPE);

    fn from_draft(draft: &Draft) -> Self {
        let Content::Map(entries) = &draft.content else { return Self::new() };
        entries.iter().map(|(key, value)| (key.clone(), T::from_draft(value))).collect()
    }

    fn is_blank(&self) -> bool {
        self.is_empty()
    }
}

impl<T: Viewed> Viewed for BTreeMap<String, T> {
    fn view(&self) -> View<'_> {
        View::Map(self.iter().map(|(key, value)| (key.as_str(), value as &dyn Viewed)).collect())
    }
}
