//! Rules and wishes about which nodes a job runs on.

blocks! {
    pub struct Constraint {
        l_target: String as "LTarget" in "attribute";
        r_target: String as "RTarget" in "value";
        operand: String as "Operand" in "operator" = "=".into();
    }

    pub struct Affinity {
        l_target: String as "LTarget" in "attribute";
        r_target: String as "RTarget" in "value";
        operand: String as "Operand" in "operator" = "=".into();
        weight: i64 as "Weight" = 50;
    }

    pub struct Spread {
        attribute: String as "Attribute";
        weight: i64 as "Weight" = 50;
        spread_target: Vec<SpreadTarget> as "SpreadTarget" in "target";
    }

    pub struct SpreadTarget {
        value: String as "Value" in label;
        percent: i64 as "Percent";
    }
}
