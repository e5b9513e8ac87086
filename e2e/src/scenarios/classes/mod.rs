//! Several operators side by side, divided by class and by namespace, and the brakes that each has to itself.

mod division;
mod heal_cap;
mod second;

use crate::harness::{Needs, Scenario};

pub fn scenarios() -> Vec<Scenario> {
    let scenarios = [
        Scenario::new("classes-divide", division::divide).quick().pods(2).takes(25),
        Scenario::new("classes-hand-over", division::hand_over).takes(35),
        Scenario::new("classes-listed-namespaces", division::listed_namespaces).pods(1).takes(15),
        Scenario::new("classes-cap-on-heals", heal_cap::one_at_a_time).pods(6).takes(40),
    ];
    scenarios.map(|scenario| scenario.needs(Needs::Lab).any_version()).into()
}
