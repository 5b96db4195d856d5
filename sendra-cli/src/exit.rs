//! How a command ends.

/// Why a command could not do its work, and the code to exit with.
pub struct Failure(pub u8, pub Box<sendra_core::Error>);

/// A command's exit code, or its failure.
pub type Exit = Result<u8, Failure>;

/// Gives an error its exit code, which differs from command to command.
pub trait OrExit<T> {
    fn or_exit(self, code: u8) -> Result<T, Failure>;
}
