//! The messages that pass over a host's socket.
//!
//! Each is one line, in either direction: `?[name, arguments]` asks, `=value` answers and `!reason` refuses.
//! Either side may ask something of its own before it answers.

use std::io::{self, BufRead, BufReader, Write};
use std::os::fd::{AsRawFd, BorrowedFd, RawFd};
use std::os::unix::net::UnixStream;
use std::time::Instant;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Answerer, Failure, Reply};
use crate::diagnostic::Error;
use crate::error;

pub struct Channel(BufReader<UnixStream>);

impl Channel {
    pub(super) fn new(socket: UnixStream) -> Self {
        Self(BufReader::new(socket))
    }

    pub(super) fn socket(&self) -> &UnixStream {
        self.0.get_ref()
    }

    /// `arguments` is a tuple or an array. Fails if the other side has gone.
    pub fn call<T: DeserializeOwned>(
        &mut self,
        request: &str,
        arguments: impl Serialize,
        answerer: &dyn Answerer,
    ) -> io::Result<Reply<T>> {
        self.send(format!("?{}\n", serde_json::to_string(&(request, arguments))?))?;
        self.await_answer(answerer)
    }

    pub(super) fn await_answer<T: DeserializeOwned>(&mut self, answerer: &dyn Answerer) -> io::Result<Reply<T>> {
        let unreadable = |cause| Failure::from(error!("it declares something that makes no sense: {cause}"));
        let (began, patience) = (Instant::now(), self.socket().read_timeout()?);
        loop {
            // The socket's timeout starts again with every question.
            if patience.is_some_and(|limit| began.elapsed() > limit) {
                return Err(io::ErrorKind::WouldBlock.into());
            }
            let mut incoming = Vec::new();
            self.0.read_until(b'\n', &mut incoming)?;
            let question = match incoming.strip_suffix(b"\n").and_then(<[u8]>::split_first) {
                None => return Err(io::ErrorKind::UnexpectedEof.into()),
                Some((b'=', body)) => return Ok(serde_json::from_slice(body).map_err(unreadable)),
                Some((b'!', body)) => return Ok(Err(serde_json::from_slice(body).unwrap_or_else(unreadable))),
                Some((_, body)) => serde_json::from_slice::<(String, _)>(body).map_err(Error::from),
            };
            self.send(match question.and_then(|(name, arguments)| answerer.answer(&name, arguments)) {
                Ok(answer) => format!("={answer}\n"),
                Err(refusal) => format!("!{}\n", serde_json::json!(Failure::from(refusal).message)),
            })?;
        }
    }

    fn send(&mut self, line: String) -> io::Result<()> {
        self.0.get_mut().write_all(line.as_bytes())
    }

    /// One byte with the descriptors attached, which `receive_descriptors` in `channel.py` takes.
    pub(super) fn send_descriptors(&mut self, descriptors: &[BorrowedFd]) -> io::Result<()> {
        let numbers: Vec<RawFd> = descriptors.iter().map(AsRawFd::as_raw_fd).collect();
        let size = size_of_val(numbers.as_slice()) as u32;
        let mut byte = [0u8];
        let mut data = libc::iovec { iov_base: byte.as_mut_ptr().cast(), iov_len: 1 };
        // SAFETY: `control` is aligned for a header, and has room for one with `numbers`. All outlive the call.
        let sent = unsafe {
            let mut control = vec![0usize; (libc::CMSG_SPACE(size) as usize).div_ceil(size_of::<usize>())];
            let mut message: libc::msghdr = std::mem::zeroed();
            (message.msg_iov, message.msg_iovlen) = (&mut data, 1);
            (message.msg_control, message.msg_controllen) = (control.as_mut_ptr().cast(), libc::CMSG_SPACE(size) as _);
            let header = libc::CMSG_FIRSTHDR(&message);
            ((*header).cmsg_level, (*header).cmsg_type) = (libc::SOL_SOCKET, libc::SCM_RIGHTS);
            (*header).cmsg_len = libc::CMSG_LEN(size) as _;
            std::ptr::copy_nonoverlapping(numbers.as_ptr(), libc::CMSG_DATA(header).cast(), numbers.len());
            libc::sendmsg(self.socket().as_raw_fd(), &message, libc::MSG_NOSIGNAL)
        };
        if sent < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
    }
}
