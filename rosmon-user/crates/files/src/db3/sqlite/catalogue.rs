//! A database's tables, and the whole rows of the small ones.

use super::pages::Pages;
use super::row::{Column, Row};
use super::tree::{Leaf, Leaves};
use crate::damage::Damage;

/// SQLite's own limit.
const MAX_COLUMNS: usize = 2000;

pub struct Table {
    pub root: u32,
    columns: Vec<String>,
}

/// A row with all its bytes.
pub struct WholeRow<'a> {
    table: &'a Table,
    row: Row<'a>,
    bytes: &'a [u8],
}

impl Table {
    pub fn find(pages: &Pages, name: &str) -> Result<Option<Self>, Damage> {
        let (catalogue, mut found) = (Self::new(1, "(type, name, tbl_name, rootpage, sql)"), None);
        catalogue.for_each(pages, |row| {
            if row.bytes("type") == b"table" && row.bytes("name") == name.as_bytes() {
                let root = row.integer("rootpage").and_then(|it| it.try_into().ok());
                found =
                    root.map(|root| Self::new(root, &String::from_utf8_lossy(row.bytes("sql"))));
            }
            Ok(())
        })?;
        Ok(found)
    }

    /// `statement` is the one that created it.
    fn new(root: u32, statement: &str) -> Self {
        let (_, list) = statement.split_once('(').unwrap_or_default();
        let first_word = |column: &str| {
            let mut words = column.split(|it: char| !it.is_alphanumeric() && it != '_');
            words
                .find(|it| !it.is_empty())
                .unwrap_or_default()
                .to_lowercase()
        };
        let columns = list.split(',').take(MAX_COLUMNS).map(first_word).collect();
        Self { root, columns }
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        self.columns.iter().position(|own| own == name)
    }

    /// An error from `take` is damage at that row.
    pub fn for_each(
        &self,
        pages: &Pages,
        mut take: impl FnMut(&WholeRow<'_>) -> Result<(), String>,
    ) -> Result<(), Damage> {
        let (mut leaves, mut leaf) = (Leaves::of(pages, self.root), Leaf::default());
        let (mut bytes, mut spare) = (Vec::new(), Vec::new());
        while leaves.next(&mut leaf)? {
            for index in 0..leaf.cells() {
                let row = leaves.row(&leaf, index)?;
                bytes.clear();
                row.read(pages, leaf.page, &mut bytes, &mut spare)?;
                let (table, bytes) = (self, &bytes[..]);
                take(&WholeRow { table, row, bytes })
                    .map_err(|cause| Damage::at(pages.offset(leaf.page), cause))?;
            }
        }
        Ok(())
    }
}

impl WholeRow<'_> {
    /// An integer primary key is stored as the row's own number.
    pub fn id(&self) -> i64 {
        self.integer("id").unwrap_or(self.row.id)
    }

    /// Empty where there is no such text.
    pub fn bytes(&self, column: &str) -> &[u8] {
        match self.column(column) {
            Some(Column::Bytes(range)) => &self.bytes[range],
            _ => &[],
        }
    }

    fn integer(&self, column: &str) -> Option<i64> {
        match self.column(column)? {
            Column::Integer(integer) => Some(integer),
            _ => None,
        }
    }

    fn column(&self, name: &str) -> Option<Column> {
        self.row.column_in(self.bytes, self.table.column(name)?)
    }
}
