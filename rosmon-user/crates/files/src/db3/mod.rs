//! The `.db3` files of rosbag2, in each version of their schema.

mod messages;
mod sqlite;
mod topics;

use rosmon_event::Demand;

pub use self::messages::Messages;
pub use self::sqlite::MAGIC;
use self::sqlite::{Pages, Table};
use crate::block::RandomAccessFile;
use crate::contents::{Contents, ContentsBuilder};
use crate::damage::Damage;

/// `log` is the `-wal` file beside it. There are no `Messages` if damage comes before any.
pub fn read_contents(
    file: RandomAccessFile,
    log: Option<RandomAccessFile>,
    demand: &Demand,
    progress: &dyn Fn(u64),
) -> (Contents, Option<Messages>) {
    let mut builder = ContentsBuilder::new(demand);
    let opened = Pages::open(file, log).and_then(|pages| {
        topics::declare(&pages, &mut builder)?;
        Messages::open(pages)
    });
    let (damage, messages) = match opened {
        Ok(mut messages) => (messages.scan(&mut builder, progress).err(), Some(messages)),
        Err(damage) => (Some(damage), None),
    };
    builder.contents.damage = damage;
    (builder.contents, messages)
}

/// One that every version has.
fn required_table(pages: &Pages, name: &str) -> Result<Table, Damage> {
    let lacking = || {
        Damage::at(
            0,
            format!("it has no table `{name}`, which a ROS 2 bag has"),
        )
    };
    Table::find(pages, name)?.ok_or_else(lacking)
}
