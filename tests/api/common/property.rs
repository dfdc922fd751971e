//! The runner for property tests.

use chat_rounds_tests::*;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// Runs `check` on `cases` random inputs against one test app, and shrinks the first failure.
/// `PROPTEST_RNG_SEED` overrides the fixed seed, and `PROPTEST_CASES` overrides `cases`.
pub fn run_property_test<S: Strategy>(
    cases: u32,
    strategy: S,
    check: impl AsyncFn(&TestApp, &TestUsers, S::Value),
) {
    let rng_seed = RngSeed::Fixed(1);
    let config = Config { cases, rng_seed, failure_persistence: None, ..Config::default() };
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let (app, users) = runtime.block_on(TestApp::start());
    let mut runner = TestRunner::new(proptest::test_runner::contextualize_config(config));
    let result = runner.run(&strategy, |case| {
        runtime.block_on(check(&app, &users, case));
        Ok(())
    });
    result.unwrap_or_else(|failure| panic!("{failure}"));
}
