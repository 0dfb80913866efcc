//! What a child process costs, as the kernel counts it.

use std::io;
use std::process::Command;
use std::time::Instant;

#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub wall: f64,
    /// User and system time.
    pub cpu: f64,
    peak_mb: f64,
}

/// A name, and what makes the command for one run.
pub type Subject<'a> = (&'a str, &'a dyn Fn() -> io::Result<Command>);

#[derive(Default)]
pub struct Table {
    costs: Vec<(String, Cost)>,
    ratios: Vec<(String, f64)>,
}

fn run(mut command: Command) -> io::Result<Cost> {
    let started = Instant::now();
    let id = command.spawn()?.id() as libc::pid_t;
    // SAFETY: a zeroed `rusage` is valid, and both pointers outlive the call.
    let (status, usage) = unsafe {
        let (mut status, mut usage) = (0, std::mem::zeroed::<libc::rusage>());
        (if libc::wait4(id, &mut status, 0, &mut usage) == id { status } else { -1 }, usage)
    };
    if status != 0 {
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

impl Table {
    /// Takes the subjects in turn, so that a slow minute of the machine hits them all.
    pub fn interleaved<const N: usize>(&mut self, runs: usize, subjects: [Subject; N]) -> io::Result<[Cost; N]> {
        let mut all = [(); N].map(|()| Vec::new());
        for _ in 0..runs.max(1) {
            for ((_, command), costs) in subjects.iter().zip(&mut all) {
                costs.push(run(command()?)?);
            }
        }
        // Other work on the machine only ever adds time, so the fastest run is the truest.
        let fastest = all.map(|mut costs| {
            costs.sort_by(|a, b| a.wall.total_cmp(&b.wall));
            Cost { peak_mb: costs.iter().map(|cost| cost.peak_mb).fold(0.0, f64::max), ..costs[0] }
        });
        self.costs.extend(subjects.iter().map(|(name, _)| (*name).to_owned()).zip(fastest));
        Ok(fastest)
    }

    pub fn once(&mut self, name: &str, command: Command) -> io::Result<Cost> {
        run(command).inspect(|cost| self.costs.push((name.to_owned(), *cost)))
    }

    pub fn ratio(&mut self, name: &str, ratio: f64) {
        self.ratios.push((name.to_owned(), ratio));
    }

    pub fn print(&self) {
        println!("| run | wall, s | CPU, s | peak memory, MB |\n|---|--:|--:|--:|");
        self.costs
            .iter()
            .for_each(|(name, cost)| println!("| {name} | {:.2} | {:.2} | {:.0} |", cost.wall, cost.cpu, cost.peak_mb));
        println!("\n| figure | ratio |\n|---|--:|");
        self.ratios.iter().for_each(|(name, ratio)| println!("| {name} | {ratio:.2} |"));
    }
}
