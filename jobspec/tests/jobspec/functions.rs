//! Nomad's functions. The expected values are Nomad 1.11.3's.

use crate::{assert_errors, assert_values};

#[test]
fn functions_of_numbers() {
    assert_values(&[
        (
            "[abs(-1.5), ceil(1.2), floor(-1.2), log(16, 2), pow(2, 10), signum(-3)]",
            "[1.5, 2, -2, 4, 1024, -1]",
        ),
        (r#"[max(1, "3"), min([4, 2]...), parseint("-ff", 16), parseint("zZ", 62)]"#, "[3, 2, -255, 2231]"),
        ("[range(3), range(10, 5, -2), range(3, 1), range(0)]", "[[0, 1, 2], [10, 8, 6], [3, 2], []]"),
    ]);
}

#[test]
fn functions_of_collections() {
    assert_values(&[
        (
            "[chunklist([1, 2, 3], 2), flatten([[1, [2]], 3]), concat([1], [2])]",
            "[[[1, 2], [3]], [1, 2, 3], [1, 2]]",
        ),
        (
            r#"[coalesce(null, 1, "a"), coalescelist([], [1]), compact(["a", "", null])]"#,
            r#"["1", [1], ["a"]]"#,
        ),
        (
            r#"[contains([1], "1"), distinct([2, 1, 2]), element([1, 2], 3), length([0])]"#,
            "[false, [2, 1], 2, 1]",
        ),
        (
            "[keys({ b = 1, a = 2 }), values({ b = 1, a = 2 }), index([7, 8], 1)]",
            r#"[["a", "b"], [2, 1], 8]"#,
        ),
        (
            r#"[lookup({}, "a", 1), merge({ a = 1 }, null, { a = 2 }), zipmap(["a"], [1])]"#,
            r#"[1, {"a": 2}, {"a": 1}]"#,
        ),
        ("[reverse([1, 2]), slice([1, 2, 3], 1, 2), sort([10, 9])]", r#"[[2, 1], [2], ["10", "9"]]"#),
        ("[setunion([3, 1], [1, 10]), setintersection([1, 2], [2, 3])]", "[[1, 3, 10], [2]]"),
        (r#"setproduct(["b", "a"], [1, 2])"#, r#"[["b", 1], ["b", 2], ["a", 1], ["a", 2]]"#),
    ]);
}

#[test]
fn functions_of_strings() {
    assert_values(&[
        (r#"[chomp("a\r\n"), indent(2, "a\nb"), join(",", [1], ["b"])]"#, r#"["a", "a\n  b", "1,b"]"#),
        (
            r#"[lower("ÀB"), upper("ßé"), title("a b-c d_e"), strrev("ab"), strlen("é👍🏽")]"#,
            r#"["àb", "ßÉ", "A B-C D_e", "ba", 2]"#,
        ),
        (
            r#"[replace("aXa", "a", "bb"), split(",", "a,,b"), split("", "ab")]"#,
            r#"["bbXbb", ["a", "", "b"], ["a", "b"]]"#,
        ),
        (
            r#"[substr("hello", 1, 2), substr("hello", -3, -1), substr("hello", 9, 1)]"#,
            r#"["el", "llo", ""]"#,
        ),
        (
            r#"[trim("?a!", "!?"), trimprefix("aab", "a"), trimsuffix("ab", "b"), trimspace(" a\n")]"#,
            r#"["a", "ab", "a", "a"]"#,
        ),
        (r#"regex_replace("hello", "(l+)(?P<end>o)", "[$1]$${end}")"#, r#""he[ll]o""#),
        (r#"[basename("/a/b.txt"), dirname("/a/../b/c"), dirname("c")]"#, r#"["b.txt", "/b", "."]"#),
        (
            r#"format("%5.2f|%-3s|%05d|%q|%#x|%t|%%", 1.256, "b", -42, "<", 255, true)"#,
            r#"" 1.26|b  |-0042|\"\\u003c\"|0xff|true|%""#,
        ),
        (
            r#"format("%[2]v %[1]v %v %v %.2e", [1], 1000000, null, 1234.5)"#,
            r#""1e+06 [1] 1e+06 null 1.23e+03""#,
        ),
        (r#"formatlist("%s-%s", ["a", "b"], "x")"#, r#"["a-x", "b-x"]"#),
    ]);
}

#[test]
fn functions_that_encode_and_hash() {
    assert_values(&[
        (
            r#"[base64encode("é"), base64decode("YQ=="), urlencode("a b/é")]"#,
            r#"["w6k=", "a", "a+b%2F%C3%A9"]"#,
        ),
        (r#"jsonencode({ b = [1.5, null], a = "&" })"#, r#""{\"a\":\"\\u0026\",\"b\":[1.5,null]}""#),
        (
            r#"[jsondecode("{\"a\": [1]}"), csvdecode("a,b\n1,\"x,y\"\n")]"#,
            r#"[{"a": [1]}, [{"a": "1", "b": "x,y"}]]"#,
        ),
        (
            r#"yamlencode({ a = [1, { b = "x\ny", c = {} }] })"#,
            r#""\"a\":\n- 1\n- \"b\": |-\n    x\n    y\n  \"c\": {}\n""#,
        ),
        (
            r#"yamldecode("a: &x {b: [yes, ~, '1', 0x1f]}\nc: {<<: *x}")"#,
            r#"{"a": {"b": [true, null, "1", 31]}, "c": {"b": [true, null, "1", 31]}}"#,
        ),
        (
            r#"[md5("a"), sha1("a")]"#,
            r#"["0cc175b9c0f1b6a831c399e269772661", "86f7e437faa5a7fce15d1ddcb9eaeaea377667b8"]"#,
        ),
        (
            r#"[for hash in [sha256("a"), sha512("a"), bcrypt("a", 4)] : substr(hash, 0, 7)]"#,
            r#"["ca97811", "1f40fc9", "$2a$04$"]"#,
        ),
        (
            r#"[uuidv5("dns", "python.org"), uuidv4() == uuidv4()]"#,
            r#"["886313e1-3b8a-5372-9b90-0c9aee199e5d", false]"#,
        ),
    ]);
}

#[test]
fn functions_of_addresses_and_times() {
    assert_values(&[
        (
            r#"[cidrhost("10.1.2.3/16", 258), cidrhost("10.0.0.0/8", -1)]"#,
            r#"["10.1.1.2", "10.255.255.255"]"#,
        ),
        (
            r#"[cidrnetmask("10.0.0.0/12"), cidrsubnet("fd00::/56", 16, 162)]"#,
            r#"["255.240.0.0", "fd00::a200:0:0:0/72"]"#,
        ),
        (r#"cidrsubnets("10.1.0.0/16", 4, 8, 4)"#, r#"["10.1.0.0/20", "10.1.16.0/24", "10.1.32.0/20"]"#),
        (
            r#"formatdate("EEE D MMM YY 'at' H:mm aa ZZZZZ", "2018-01-02T00:02:01-08:00")"#,
            r#""Tue 2 Jan 18 at 12:02 am -08:00""#,
        ),
        (r#"timeadd("2017-11-22T00:00:00+01:00", "-1.5h")"#, r#""2017-11-21T22:30:00+01:00""#),
    ]);
}

#[test]
fn a_call_that_cannot_succeed_says_why() {
    assert_errors(&[
        ("element([], 0)", "the list is empty"),
        ("range(1, 2, -1)", "towards the limit"),
        ("slice([1], 1, 0)", "no part from 1 to 0"),
        (r#"cidrhost("10.0.0.0/30", 4)"#, "outside 10.0.0.0/30"),
        (r#"format("%s")"#, "needs more values"),
        (r#"regex_replace("", "(", "")"#, "pattern is not valid"),
        (r#"rsadecrypt("", "")"#, "pass it with --var"),
    ]);
}
