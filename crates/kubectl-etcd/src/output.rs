//! Printing. Results go to standard output and all else to standard error, with colour only on a terminal.

use std::{fmt::Display, io::Write, time::Duration};

use anstyle::{AnsiColor, Style};
use anyhow::Result;
use serde::Serialize;

pub const GOOD: Style = AnsiColor::Green.on_default();
pub const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub const BAD: Style = AnsiColor::Red.on_default().bold();
pub const STRONG: Style = Style::new().bold();

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Json,
    Yaml,
}

/// What a verb prints. Its fields are a public contract: within one `apiVersion`, they are only ever added to.
pub trait Document: Serialize {
    const KIND: &str;

    /// For a person.
    fn text(&self) -> String;

    fn render(&self, format: Option<Format>) -> Result<String> {
        #[derive(Serialize)]
        #[serde(rename_all = "camelCase")]
        struct Envelope<T> {
            api_version: &'static str,
            kind: &'static str,
            #[serde(flatten)]
            body: T,
        }
        let whole = Envelope { api_version: "kubectl.etcd-operator.rs/v1", kind: Self::KIND, body: self };
        Ok(match format {
            None => self.text(),
            Some(Format::Json) => serde_json::to_string_pretty(&whole)? + "\n",
            Some(Format::Yaml) => serde_saphyr::to_string(&whole)?,
        })
    }

    fn print(&self, format: Option<Format>) -> Result<()> {
        Ok(anstream::stdout().write_all(self.render(format)?.as_bytes())?)
    }
}

pub fn paint(style: Style, text: impl Display) -> String {
    format!("{style}{text}{style:#}")
}

pub fn plain(painted: &str) -> String {
    anstream::adapter::strip_str(painted).to_string()
}

pub fn tell(text: impl Display) {
    // With standard error closed, there is nobody to tell.
    writeln!(anstream::stderr(), "{text}").ok();
}

pub fn warn(text: impl Display) {
    tell(format_args!("{} {text}", paint(DOUBTFUL, "warning:")));
}

pub fn complain(error: &anyhow::Error) {
    tell(format_args!("{} {error:#}", paint(BAD, "error:")));
}

/// Lines up cells, which may be painted.
pub fn table(rows: &[Vec<String>]) -> String {
    let width = |cell: &String| plain(cell).chars().count();
    let widest = |column| rows.iter().filter_map(|row| row.get(column)).map(width).max().unwrap_or(0);
    let line = |row: &Vec<String>| {
        let padded = |(column, cell): (usize, &String)| cell.clone() + &" ".repeat(widest(column) - width(cell) + 2);
        row.iter().enumerate().map(padded).collect::<String>().trim_end().to_owned() + "\n"
    };
    rows.iter().map(line).collect()
}

/// In the binary units that the spec's quantities are written in.
pub fn size(bytes: u64) -> String {
    let units = [(1 << 30, "Gi"), (1 << 20, "Mi"), (1 << 10, "Ki")];
    let (unit, suffix) = units.into_iter().find(|(unit, _)| bytes >= *unit).unwrap_or((1, "B"));
    format!("{}{suffix}", format!("{:.1}", bytes as f64 / unit as f64).trim_end_matches(".0"))
}

/// In the largest unit of which it has two.
pub fn roughly(span: Duration) -> String {
    let units = [(86_400, "d"), (3600, "h"), (60, "m")];
    let (unit, suffix) = units.into_iter().find(|(unit, _)| span.as_secs() >= 2 * unit).unwrap_or((1, "s"));
    format!("{}{suffix}", span.as_secs() / unit)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colour_takes_no_room_in_a_table() {
        let rows = [vec!["NAME".into(), "STATE".into()], vec![paint(BAD, "a"), "b".into()]];
        assert_eq!(plain(&table(&rows)), "NAME  STATE\na     b\n");
    }

    #[test]
    fn figures_are_short() {
        assert_eq!([0, 20_480, 1_572_864, 2 << 30].map(size), ["0B", "20Ki", "1.5Mi", "2Gi"]);
        assert_eq!([5, 119, 7200, 900_000].map(Duration::from_secs).map(roughly), ["5s", "119s", "2h", "10d"]);
    }
}
