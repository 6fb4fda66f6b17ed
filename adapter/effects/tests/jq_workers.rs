//! A jq program that runs away is stopped by its limit, and the programs after it still run.

use futures_util::future::join_all;
use holdpoint_effects::{Context, Effects, Setup, run_helper_if_asked};
use serde_json::json;

/// The binary's allocator, whose reservations count against a worker's memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const RUNAWAYS: [(&str, &str); 4] = [
    ("until(false; .)", "10 seconds"),
    ("def deeper: 1 + deeper; deeper", "64 MiB of stack"),
    (r#""x" * 1000000000000"#, "1 GiB of memory"),
    // This one would end by itself at 2 GiB, were the limit missing.
    (
        r#"reduce range(31) as $i ("x"; . + .) | length"#,
        "1 GiB of memory",
    ),
];

fn main() {
    run_helper_if_asked();
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    runtime.unwrap().block_on(runaways_are_stopped());
}

async fn runaways_are_stopped() {
    let effects = Effects::new(Setup::default());
    let (context, input) = (Context::default(), json!("é\n"));
    let run = |program| effects.extract(&context, "value", program, &input);

    let outcomes = join_all(RUNAWAYS.map(|(program, _)| run(program))).await;
    for ((program, limit), outcome) in RUNAWAYS.into_iter().zip(outcomes) {
        let failure = outcome.expect_err(program);
        assert!(failure.message.contains(limit), "{program}: {failure}");
    }
    let long_and_large = format!(r#"{:30000} "x" * 300000000 | utf8bytelength"#, "");
    let outcome = effects
        .extract(&context, "value", &long_and_large, &input)
        .await;
    assert_eq!(outcome, Ok(json!(300_000_000)));
    for outcome in join_all((0..100).map(|_| run("[limit(2; repeat(.))]"))).await {
        assert_eq!(outcome, Ok(json!([input, input])));
    }
}
