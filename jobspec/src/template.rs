//! What can be known of a template without rendering it: its words, and so the functions that it calls.

use crate::Template;

/// Go's keywords and its own functions.
const OF_GO: &str = "if else end range with define template block break continue nil true false \
    and or not len index slice print printf println eq ne lt le gt ge call html js urlquery";

/// The functions that agents add, separated by spaces.
pub const FUNCTIONS: &str = "env mustEnv envOrDefault file fileExists timestamp scratch \
    nomadVar nomadVarExists nomadVarList nomadVarListSafe nomadService nomadServices service services \
    add subtract multiply divide modulo minimum maximum loop \
    parseBool parseFloat parseInt parseUint parseJSON toJSON toJSONPretty toUnescapedJSON \
    base64Decode base64Encode base64URLDecode base64URLEncode md5sum sha256Hex \
    byTag contains containsAll containsAny containsNone containsNotAll in \
    indent join split splitToMap replaceAll regexMatch regexReplaceAll \
    toLower toUpper toTitle trim trimPrefix trimSuffix trimSpace \
    sprig_append sprig_b64dec sprig_b64enc sprig_cat sprig_contains sprig_default sprig_empty sprig_first \
    sprig_hasPrefix sprig_hasSuffix sprig_indent sprig_join sprig_last sprig_list sprig_lower sprig_nindent \
    sprig_nospace sprig_quote sprig_replace sprig_sortAlpha sprig_splitList sprig_squote sprig_ternary \
    sprig_toString sprig_trim sprig_trunc sprig_uniq sprig_upper";

/// A stretch of a template. Joined in order, they give it back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Piece<'a> {
    /// A keyword, a function or a number.
    Word(&'a str),
    /// `$` or `$name`.
    Variable(&'a str),
    /// `.` or `.name`.
    Field(&'a str),
    Open,
    Close,
    /// Text outside the actions, a string, a comment, a space or an operator.
    Other(&'a str),
}

impl Template {
    pub fn delimiters(&self) -> (&str, &str) {
        let [left, right] = [(&self.left_delim, "{{"), (&self.right_delim, "}}")]
            .map(|(own, usual)| if own.is_empty() { usual } else { own.as_str() });
        (left, right)
    }

    /// The functions that `data` calls and agents lack.
    pub(crate) fn unknown_functions(&self) -> impl Iterator<Item = &str> {
        let is_known = |word: &str| OF_GO.split(' ').chain(FUNCTIONS.split(' ')).any(|known| known == word);
        pieces(&self.embedded_tmpl, self.delimiters()).filter_map(move |piece| match piece {
            Piece::Word(word) if !word.starts_with(|c: char| c.is_numeric()) && !is_known(word) => Some(word),
            _ => None,
        })
    }
}

/// Neither delimiter may be empty.
pub fn pieces<'a>(mut rest: &'a str, (left, right): (&'a str, &'a str)) -> impl Iterator<Item = Piece<'a>> {
    let mut is_in_action = false;
    std::iter::from_fn(move || {
        let first = rest.chars().next()?;
        let after =
            |from: usize, end: &str| rest[from..].find(end).map_or(rest.len(), |at| from + at + end.len());
        let word = |from: usize| {
            rest[from..].find(|c: char| !c.is_alphanumeric() && c != '_').map_or(rest.len(), |at| from + at)
        };
        let (length, piece): (usize, fn(&'a str) -> Piece<'a>) = if !is_in_action {
            is_in_action = true;
            (after(0, left), Piece::Other)
        } else if rest.starts_with(right) {
            is_in_action = false;
            (right.len(), Piece::Other)
        } else {
            match first {
                '/' if rest.starts_with("/*") => (after(2, "*/"), Piece::Other),
                '`' => (after(1, "`"), Piece::Other),
                '"' | '\'' => (quoted(rest, first), Piece::Other),
                '(' => (1, |_| Piece::Open),
                ')' => (1, |_| Piece::Close),
                '$' => (word(1), Piece::Variable),
                '.' => (word(1), Piece::Field),
                _ if word(0) > 0 => (word(0), Piece::Word),
                _ => (first.len_utf8(), Piece::Other),
            }
        };
        let text;
        (text, rest) = rest.split_at(length);
        Some(piece(text))
    })
}

/// The length of the quoted text that `text` starts with.
fn quoted(text: &str, quote: char) -> usize {
    let mut is_escaped = false;
    let is_end = |&(_, c): &(usize, char)| {
        let ends = c == quote && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        ends
    };
    text.char_indices().skip(1).find(is_end).map_or(text.len(), |(at, _)| at + 1)
}
