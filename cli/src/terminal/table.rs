//! Aligned columns without borders, so that `grep` and `awk` work on them.

use super::{Line, Tone};

const GAP: usize = 2;

/// A column with nothing in it is left out, and so is a table without rows.
pub(crate) fn table<const N: usize>(
    headings: [&str; N],
    rows: impl IntoIterator<Item = [Line; N]>,
) -> Vec<Line> {
    let mut rows: Vec<_> = rows.into_iter().collect();
    if rows.is_empty() {
        return Vec::new();
    }
    let used = widths(&rows).map(|width| width > 0);
    if headings.iter().any(|heading| !heading.is_empty()) {
        rows.insert(0, headings.map(|heading| Line::new(Tone::Faint, heading)));
    }
    let widths = widths(&rows);
    let align = |row: [Line; N]| {
        let cells = row.into_iter().zip(widths).zip(used).filter_map(|(cell, used)| used.then_some(cell));
        cells.fold(Line::blank(), |line, (cell, width)| {
            let padding = " ".repeat(width + GAP - cell.width());
            line.join(cell).then(padding)
        })
    };
    rows.into_iter().map(align).collect()
}

fn widths<const N: usize>(rows: &[[Line; N]]) -> [usize; N] {
    let mut widths = [0; N];
    for row in rows {
        for (width, cell) in widths.iter_mut().zip(row) {
            *width = cell.width().max(*width);
        }
    }
    widths
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_line_up_by_width_on_screen_and_empty_ones_go() {
        let rows = [["日本", "", "x"], ["abcde", "", "y"]].map(|row| row.map(Line::plain));
        let lines: Vec<_> = table(["JOB", "NOTE", "N"], rows).iter().map(|line| line.render(false)).collect();
        assert_eq!(lines, ["JOB    N", "日本   x", "abcde  y"]);
    }
}
