//! The log: one line for each event, as text or as JSON, with the names of what it is about.

use std::{
    fmt::{self, Write as _},
    io::Write as _,
};

use api::{EtcdCluster, EtcdMember, EtcdRecovery, EtcdSnapshot, EtcdSnapshotSchedule, EtcdUser};
use jiff::Timestamp;
use kube::ResourceExt;
use serde_json::Value;
use tracing::{
    Event, Level, Span, Subscriber, error_span,
    field::{Field, Visit},
    span::{Attributes, Id},
};
use tracing_subscriber::{
    EnvFilter, Layer,
    fmt::MakeWriter,
    layer::{Context, SubscriberExt},
    registry::LookupSpan,
    util::SubscriberInitExt,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
}

pub fn start(format: Format) {
    let filter = EnvFilter::try_from_default_env()
        .unwrap_or_else(|_| "info,kube_runtime=warn,kube_runtime::watcher=error,kube_client=error".into());
    tracing_subscriber::registry().with(filter).with(Lines { format, out: std::io::stdout }).init();
}

/// An object that lines are about.
pub trait Subject {
    /// Every line within it carries the object's names. It has the highest level, so that no log level hides them.
    fn span(&self) -> Span;
}

impl Subject for EtcdCluster {
    fn span(&self) -> Span {
        error_span!(parent: None, "cluster", namespace = self.namespace(), cluster = self.name_any())
    }
}

macro_rules! of_a_cluster {
    ($($kind:ty => $field:ident),*) => {$(
        impl Subject for $kind {
            fn span(&self) -> Span {
                let (namespace, cluster) = (self.namespace(), self.spec.cluster_name.as_str());
                error_span!(parent: None, "object", namespace = namespace, cluster = cluster, $field = self.name_any())
            }
        }
    )*};
}

of_a_cluster! {
    EtcdMember => member,
    EtcdUser => user,
    EtcdSnapshot => snapshot,
    EtcdSnapshotSchedule => schedule,
    EtcdRecovery => recovery
}

/// The stock formats nest a span's fields apart from the event's, so a query would have to look in both places.
struct Lines<W> {
    format: Format,
    out: W,
}

/// In the order in which they were first given, each once.
#[derive(Default)]
struct Fields(Vec<(&'static str, Value)>);

impl Fields {
    fn set(&mut self, name: &'static str, value: Value) {
        match self.0.iter_mut().find(|(known, _)| *known == name) {
            Some((_, old)) => *old = value,
            // Where in its source a crate that uses `log` spoke.
            None if name.starts_with("log.") => {}
            None => self.0.push((name, value)),
        }
    }

    fn line(&self, format: Format, time: Timestamp, level: Level) -> String {
        let message = self.0.iter().find(|(name, _)| *name == "message").and_then(|(_, value)| value.as_str());
        let (message, level) = (message.unwrap_or_default(), level.as_str());
        let mut line = match format {
            Format::Text => format!("{time:.6} {level:>5} {}", on_one_line(message)),
            Format::Json => format!(r#"{{"time":"{time:.6}","level":"{level}","message":{}"#, Value::from(message)),
        };
        for (name, value) in self.0.iter().filter(|(name, _)| !matches!(*name, "time" | "level" | "message")) {
            let _ = match format {
                Format::Text => write!(line, " {name}={value}"),
                Format::Json => write!(line, ",{}:{value}", Value::from(*name)),
            };
        }
        line + if format == Format::Json { "}\n" } else { "\n" }
    }
}

/// A message can quote etcd or the API server, whose words must not pass for another line, nor steer a terminal.
fn on_one_line(message: &str) -> String {
    let mut line = String::new();
    for letter in message.chars() {
        if letter.is_control() { line.extend(letter.escape_default()) } else { line.push(letter) }
    }
    line
}

impl Visit for Fields {
    fn record_debug(&mut self, field: &Field, value: &dyn fmt::Debug) {
        self.set(field.name(), format!("{value:?}").into());
    }

    fn record_str(&mut self, field: &Field, value: &str) {
        self.set(field.name(), value.into());
    }

    fn record_i64(&mut self, field: &Field, value: i64) {
        self.set(field.name(), value.into());
    }

    fn record_u64(&mut self, field: &Field, value: u64) {
        self.set(field.name(), value.into());
    }

    fn record_bool(&mut self, field: &Field, value: bool) {
        self.set(field.name(), value.into());
    }
}

impl<S, W> Layer<S> for Lines<W>
where
    S: Subscriber + for<'a> LookupSpan<'a>,
    W: for<'a> MakeWriter<'a> + 'static,
{
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let mut fields = Fields::default();
        for span in context.event_scope(event).into_iter().flat_map(|scope| scope.from_root()) {
            let extensions = span.extensions();
            for (name, value) in extensions.get::<Fields>().into_iter().flat_map(|fields| &fields.0) {
                fields.set(name, value.clone());
            }
        }
        event.record(&mut fields);
        let line = fields.line(self.format, Timestamp::now(), *event.metadata().level());
        // There is nowhere to say that the log cannot be written.
        let _ = self.out.make_writer().write_all(line.as_bytes());
    }
}

#[cfg(test)]
mod tests {
    use std::{io, sync::Arc};

    use parking_lot::Mutex;
    use serde_json::json;
    use tracing::{info, warn};

    use super::*;

    #[derive(Clone, Default)]
    struct Written(Arc<Mutex<Vec<u8>>>);

    impl io::Write for Written {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0.lock().extend_from_slice(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    /// What is logged at the level `warn`, when the reconciler of a member warns of `message`.
    fn logged(format: Format, message: &str) -> String {
        let member = json!({"metadata": {"name": "demo-0", "namespace": "shop"}, "spec": {"clusterName": "demo"}});
        let member: EtcdMember = serde_json::from_value(member).unwrap();
        let written = Written::default();
        let copy = written.clone();
        let lines = Lines { format, out: move || copy.clone() };
        tracing::subscriber::with_default(
            tracing_subscriber::registry().with(EnvFilter::new("warn")).with(lines),
            || {
                let _within = member.span().entered();
                info!("below the level");
                warn!(cluster = "demo", restarts = 2, "{message}");
            },
        );
        let bytes = written.0.lock().clone();
        String::from_utf8(bytes).unwrap()
    }

    #[test]
    fn a_line_names_its_cluster_and_member_once_and_stays_one_line() {
        let text = logged(Format::Text, "it failed");
        let (time, rest) = text.split_once(' ').unwrap();
        assert!(time.parse::<Timestamp>().is_ok(), "{text}");
        assert_eq!(rest, " WARN it failed namespace=\"shop\" cluster=\"demo\" member=\"demo-0\" restarts=2\n");

        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let letters = ['"', '\\', '\n', '\r', '\u{1b}', '}', 'é', 'a', ' '];
            let message: String = (0..rng.usize(..12)).map(|_| rng.choice(letters).unwrap()).collect();
            let [text, json] = [Format::Text, Format::Json].map(|format| logged(format, &message));
            for line in [&text, &json] {
                assert!(!line.strip_suffix('\n').unwrap().contains(char::is_control), "{line:?}");
            }
            let read: Value = serde_json::from_str(&json).unwrap();
            let expected = json!({
                "time": read["time"].as_str().unwrap(), "level": "WARN", "message": message,
                "namespace": "shop", "cluster": "demo", "member": "demo-0", "restarts": 2,
            });
            assert_eq!(read, expected);
        }
    }
}
