//! The flags that say how a view is shown: its format, colour and destination.

use std::io::IsTerminal;
use std::path::PathBuf;

use clap::ValueEnum;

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

/// A destination, with the colour and width that suit it.
pub(super) struct Screen {
    pub destination: Destination,
    look: Look,
}

impl Show {
    /// Checks the destination, and chooses the colour and width for it.
    pub fn open(self) -> Result<Screen, Failure> {
        let destination = Destination::new(self.output)?;
        let on_terminal = destination.is_stdout() && std::io::stdout().is_terminal();
        let wants_color = || anstream::AutoStream::choice(&std::io::stdout()) != anstream::ColorChoice::Never;
        let color = match self.color {
            clap::ColorChoice::Auto => on_terminal && wants_color(),
            choice => choice == clap::ColorChoice::Always,
        };
        let width = match terminal_size::terminal_size() {
            Some((width, _)) if on_terminal => width.0.into(),
            _ => Look::default().width,
        };
        Ok(Screen { destination, look: Look { color, width, all: self.all } })
    }
}

impl Screen {
    /// Writes a view as text or as JSON.
    pub fn view(&self, view: &impl View, format: Format) -> Result<(), Failure> {
        match format {
            Format::Text => self.destination.text(&view.text(self.look)),
            Format::Json => self.destination.json(view),
        }
    }
}
