//! The operating system: files, streams, locks, processes and users' directories.

pub mod access;
pub mod compressed;
pub mod deadline;
pub mod dirs;
pub mod files;
pub mod hashing;
pub mod lock;
pub mod memory;
pub mod modules;
pub mod process;
