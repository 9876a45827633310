//! Accepts connections up to a limit, past which a new one closes an old one.

use std::net::IpAddr;
use std::time::Duration;

use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

pub struct Connections {
    listener: TcpListener,
    limit: usize,
    /// Each connection's peer and task, the oldest first.
    open: Vec<(IpAddr, JoinHandle<()>)>,
}

impl Connections {
    pub fn new(listener: TcpListener, limit: usize) -> Self {
        Self { listener, limit, open: Vec::new() }
    }

    /// The next connection and its peer. It counts towards the limit once it is passed to [`track`](Self::track).
    pub async fn accept(&mut self) -> (TcpStream, IpAddr) {
        loop {
            let Ok((stream, peer)) = self.listener.accept().await else {
                // Most likely the process is out of file descriptors, and retrying at once would spin.
                tokio::time::sleep(Duration::from_millis(100)).await;
                continue;
            };
            self.make_room();
            _ = stream.set_nodelay(true);
            return (stream, peer.ip());
        }
    }

    pub fn track(&mut self, peer: IpAddr, task: JoinHandle<()>) {
        self.open.push((peer, task));
    }

    /// The new connection is never the one to be closed, since it may be the kubelet's.
    fn make_room(&mut self) {
        self.open.retain(|(_, task)| !task.is_finished());
        if self.open.len() >= self.limit
            && let Some(index) = first_to_close(&Vec::from_iter(self.open.iter().map(|(address, _)| *address)))
        {
            self.open.remove(index).1.abort();
        }
    }
}

/// The oldest connection of the address that has the most.
fn first_to_close(addresses: &[IpAddr]) -> Option<usize> {
    let count = |address: &IpAddr| addresses.iter().filter(|other| *other == address).count();
    (0..addresses.len()).rev().max_by_key(|index| count(&addresses[*index]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crowd_from_one_address_pushes_out_only_its_own() {
        let [kubelet, crowd] = [1, 2].map(|last| IpAddr::from([127, 0, 0, last]));
        assert_eq!(first_to_close(&[kubelet, crowd, crowd, crowd]), Some(1));
    }
}
