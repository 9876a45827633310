//! The settings of the tests that draw random samples.

/// A number from the environment.
pub fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap_or_else(|_| panic!("{name} is no number")))
}

/// It is printed, so that a failure can be repeated.
pub fn seed() -> u64 {
    let seed = setting("PROPERTY_SEED", 1);
    println!("PROPERTY_SEED={seed}");
    seed
}
