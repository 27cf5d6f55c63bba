//! One job, as different editors save it.

use crate::{assert_says, try_read};

const HCL: &str = "job \"j\" {\n  meta { chef = \"Zo\u{eb}\" }\n  task \"t\" {\n    template {\n      data = <<-X\n        a\n        X\n    }\n  }\n}\n";
const JSON: &str = "{\n  \"ID\": \"j\",\n  \"Meta\": { \"chef\": \"Zo\u{eb}\" }\n}\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

#[test]
fn marks_line_endings_tabs_and_utf16_give_the_same_job() {
    for clean in [HCL, JSON] {
        let marked = format!("\u{feff}{}", clean.replace('\n', "\r\n"));
        let saved = [
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(clean, u16::to_le_bytes),
            marked.into_bytes(),
            clean.replace('\n', "\r").into_bytes(),
            clean.replace("  ", "\t").into_bytes(),
            clean.trim_end().into(),
        ];
        for bytes in saved {
            assert_eq!(try_read(&bytes).unwrap().job, try_read(clean).unwrap().job, "{bytes:?}");
        }
    }
    assert_eq!(try_read(HCL.replace('\u{eb}', "e\u{308}")).unwrap().job.meta["chef"], "Zo\u{eb}");
}

#[test]
fn text_that_cannot_be_decoded_is_refused_with_the_cause() {
    let latin1: Vec<u8> = HCL.chars().map(|c| u8::try_from(c).unwrap()).collect();
    let errors = try_read(latin1).unwrap_err();
    assert_says(&errors, "is not UTF-8");
    assert_says(&errors, "app.nomad:2:");
    assert_says(&try_read(&utf16(HCL, u16::to_le_bytes)[..9]).unwrap_err(), "UTF-16");
    assert_says(&try_read(HCL.replace("\"j\"", "\u{201c}j\u{201d}")).unwrap_err(), "plain double quotes");
    assert_says(&try_read(HCL.replace("  meta", "\u{a0} meta")).unwrap_err(), "not a plain ASCII character");
}
