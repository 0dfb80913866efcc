//! What a child process costs, as the kernel counts it.

use std::io;
use std::process::Command;
use std::time::Instant;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    wall: f64,
    /// User and system time.
    cpu: f64,
    peak_mb: f64,
}

pub type Measure = fn(&Cost) -> f64;
pub const WALL: Measure = |cost| cost.wall;
pub const CPU: Measure = |cost| cost.cpu;
pub const MEMORY: Measure = |cost| cost.peak_mb;

/// The environment variable that marks a command for which the exit status 1 is no failure.
pub const FINDS: &str = "BENCHMARK_EXPECTS_FINDINGS";

/// A name, and what makes the command for one run.
pub type Subject<'a> = (&'a str, &'a dyn Fn() -> io::Result<Command>);

#[derive(Default)]
pub struct Table {
    costs: Vec<(String, Cost)>,
    ratios: Vec<(String, Vec<f64>)>,
}

pub fn run(mut command: Command) -> io::Result<Cost> {
    let started = Instant::now();
    let id = command.spawn()?.id() as libc::pid_t;
    // SAFETY: a zeroed `rusage` is valid, and both pointers outlive the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        (if libc::wait4(id, &mut status, 0, &mut usage) == id { status } else { -1 }, usage)
    };
    // A command that has found something, as an audit does, exits with 1.
    let has_findings =
        libc::WIFEXITED(status) && libc::WEXITSTATUS(status) == 1 && command.get_envs().any(|(name, _)| name == FINDS);
    if status != 0 && !has_findings {
        return Err(io::Error::other(format!("{:?} ended with status {status}", command.get_program())));
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    let unit = if cfg!(target_os = "macos") { 1.0 } else { 1024.0 };
    Ok(Cost {
        wall: started.elapsed().as_secs_f64(),
        cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_mb: usage.ru_maxrss as f64 * unit / 1e6,
    })
}

fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<_> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

fn median(sorted: &[f64]) -> f64 {
    sorted[(sorted.len() - 1) / 2].midpoint(sorted[sorted.len() / 2])
}

/// Returns the median of the ratios of the rounds.
pub fn median_ratio(measure: Measure, over: &[Cost], under: &[Cost]) -> f64 {
    median(&ratios(measure, over, under))
}

fn ratios(measure: Measure, over: &[Cost], under: &[Cost]) -> Vec<f64> {
    sorted(over.iter().zip(under).map(|(over, under)| measure(over) / measure(under)))
}

impl Table {
    /// Takes the subjects in turn, so that a slow minute of the machine hits them all. One without a name gets no row.
    pub fn rounds<const N: usize>(&mut self, rounds: usize, subjects: [Subject; N]) -> io::Result<[Vec<Cost>; N]> {
        let mut all = [(); N].map(|()| Vec::new());
        for _ in 0..rounds.max(1) {
            for ((_, command), costs) in subjects.iter().zip(&mut all) {
                costs.push(run(command()?)?);
            }
        }
        for ((name, _), costs) in subjects.iter().zip(&all).filter(|((name, _), _)| !name.is_empty()) {
            let middle = |measure: Measure| median(&sorted(costs.iter().map(measure)));
            let peak_mb = costs.iter().map(|cost| cost.peak_mb).fold(0.0, f64::max);
            self.costs.push(((*name).to_owned(), Cost { wall: middle(WALL), cpu: middle(CPU), peak_mb }));
        }
        Ok(all)
    }

    /// Divides round by round: runs that lie close in time meet the same machine.
    pub fn ratio(&mut self, name: &str, measure: Measure, over: &[Cost], under: &[Cost]) {
        self.ratios.push((name.to_owned(), ratios(measure, over, under)));
    }

    pub fn print(&self) {
        println!("| run | wall, s | CPU, s | peak memory, MB |\n|---|--:|--:|--:|");
        self.costs
            .iter()
            .for_each(|(name, cost)| println!("| {name} | {:.2} | {:.2} | {:.0} |", cost.wall, cost.cpu, cost.peak_mb));
        println!("\n| figure | median | lowest to highest |\n|---|--:|--:|");
        for (name, ratios) in &self.ratios {
            println!("| {name} | {:.2} | {:.2} to {:.2} |", median(ratios), ratios[0], ratios[ratios.len() - 1]);
        }
    }
}
