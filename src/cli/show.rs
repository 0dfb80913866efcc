//! How an answer is shown: its format, colour and destination.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::ValueEnum;
use serde::Serialize;

use super::Failure;
use super::output::Destination;
use crate::views::{Look, View};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

#[derive(Clone, clap::Args)]
pub(super) struct Show {
    /// Write the answer to this file, whole or not at all
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Show long lists whole
    #[arg(short, long)]
    all: bool,
    /// When to use colour. `auto` means on a terminal, unless NO_COLOR is set
    #[arg(long, value_name = "WHEN", default_value = "auto")]
    color: clap::ColorChoice,
}

pub(super) struct Screen {
    pub destination: Destination,
    look: Look,
}

impl Show {
    pub fn open(self) -> Result<Screen, Failure> {
        let destination = Destination::new(self.output)?;
        let on_terminal = destination.is_stdout() && std::io::stdout().is_terminal();
        let color = match self.color {
            clap::ColorChoice::Auto => {
                on_terminal && anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never
            }
            choice => choice == clap::ColorChoice::Always,
        };
        let width = terminal_size::terminal_size()
            .filter(|_| on_terminal)
            .map_or(Look::default().width, |(width, _)| width.0.into());
        Ok(Screen { destination, look: Look { color, width, all: self.all } })
    }
}

impl Screen {
    pub fn view(&self, view: &impl View, format: Format) -> Result<(), Failure> {
        match format {
            Format::Text => self.destination.text(&view.text(self.look)),
            Format::Json => json(&self.destination, view),
        }
    }
}

pub(super) fn json(destination: &Destination, value: &impl Serialize) -> Result<(), Failure> {
    destination.text(&crate::support::text::json(value))
}
