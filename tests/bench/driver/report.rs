//! Statistics, and Markdown tables printed row by row.

pub fn quantile(samples: &[f64], fraction: f64) -> f64 {
    let mut sorted = samples.to_vec();
    sorted.sort_by(f64::total_cmp);
    sorted[((sorted.len() - 1) as f64 * fraction).round() as usize]
}

pub fn median(samples: &[f64]) -> f64 {
    quantile(samples, 0.5)
}

/// Formats an integer with thousands separators.
pub fn format_count(number: usize) -> String {
    match number {
        ..1000 => number.to_string(),
        _ => format!("{},{:03}", format_count(number / 1000), number % 1000),
    }
}

/// Formats `value` with at least three significant digits.
pub fn format_number(value: f64) -> String {
    match value {
        ..10.0 => format!("{value:.2}"),
        ..100.0 => format!("{value:.1}"),
        _ => format_count(value.round() as usize),
    }
}

pub fn format_ratio(value: f64, baseline: f64) -> String {
    format!("{}x", format_number(value / baseline))
}

pub fn print_table_header(title: &str, columns: &[&str]) {
    println!("\n### {title}\n");
    print_row(columns);
    println!("|---|{}", "--:|".repeat(columns.len() - 1));
}

pub fn print_row(cells: &[&str]) {
    println!("| {} |", cells.join(" | "));
}

/// Prints a row with `value`, `baseline` and their ratio.
pub fn print_comparison(label: &str, value: f64, baseline: f64) {
    print_row(&[
        label,
        &format_number(value),
        &format_number(baseline),
        &format_ratio(value, baseline),
    ]);
}
