//! The tree of pages that holds a table's rows in order.

use super::pages::{HEADER_BYTES, Pages, big_u16, big_u32};
use super::row::Row;
use crate::damage::Damage;

const INTERIOR: u8 = 5;
const LEAF: u8 = 13;
/// SQLite allows 20 levels, and a page leads to fewer than 10,000 others.
const MAX_WAITING: usize = 200_000;

/// A page in memory, whose buffer serves one after another.
#[derive(Default)]
pub struct Leaf {
    pub page: u32,
    bytes: Vec<u8>,
}

impl Leaf {
    /// False if that page is no leaf of a table.
    pub fn read(&mut self, pages: &Pages, page: u32) -> Result<bool, Damage> {
        self.page = page;
        pages.read(page, 0, &mut self.bytes)?;
        self.bytes.truncate(pages.usable);
        Ok(self.header()[0] == LEAF)
    }

    /// How many rows it has.
    pub fn cells(&self) -> usize {
        big_u16(self.header(), 3).unwrap_or_default()
    }

    pub fn row(&self, pages: &Pages, index: usize) -> Result<Row<'_>, Damage> {
        let row = self
            .cell(8, index)
            .and_then(|cell| Row::parse(cell, pages.usable));
        row.ok_or_else(|| pages.fault(self.page, "a row runs past its page"))
    }

    fn header(&self) -> &[u8] {
        &self.bytes[if self.page == 1 { HEADER_BYTES } else { 0 }..]
    }

    fn cell(&self, header_bytes: usize, index: usize) -> Option<&[u8]> {
        self.bytes
            .get(big_u16(self.header(), header_bytes + 2 * index)?..)
    }

    /// Of an interior page, the last first.
    fn children(&self) -> Option<Vec<u32>> {
        (self.header()[0] == INTERIOR).then_some(())?;
        let left = (0..self.cells())
            .rev()
            .map(|index| big_u32(self.cell(12, index)?, 0));
        [big_u32(self.header(), 8)]
            .into_iter()
            .chain(left)
            .collect()
    }
}

/// The walk through one table. No page is taken twice, so it ends on any file.
pub struct Leaves<'a> {
    pages: &'a Pages,
    waiting: Vec<u32>,
    /// By page number.
    is_taken: Vec<bool>,
    /// What the rows so far claim to hold, which a sound file has room for.
    row_bytes: u64,
    last_id: Option<i64>,
}

impl<'a> Leaves<'a> {
    pub fn of(pages: &'a Pages, root: u32) -> Self {
        Self {
            pages,
            waiting: vec![root],
            is_taken: Vec::new(),
            row_bytes: 0,
            last_id: None,
        }
    }

    /// Makes `leaf` the next one. False at the end.
    pub fn next(&mut self, leaf: &mut Leaf) -> Result<bool, Damage> {
        while let Some(page) = self.waiting.pop() {
            let is_leaf = leaf.read(self.pages, page)?;
            if page > self.pages.count() || !self.take(page) {
                return Err(self
                    .pages
                    .fault(page, "a table leads to a page that is not its own"));
            }
            if is_leaf {
                return Ok(true);
            }
            let children = leaf
                .children()
                .filter(|it| self.waiting.len() + it.len() <= MAX_WAITING);
            let malformed = || self.pages.fault(page, "a page of a table is malformed");
            self.waiting.extend(children.ok_or_else(malformed)?);
        }
        Ok(false)
    }

    /// Each row of each leaf is to be fetched here, in order.
    pub fn row<'b>(&mut self, leaf: &'b Leaf, index: usize) -> Result<Row<'b>, Damage> {
        let row = leaf.row(self.pages, index)?;
        if self.last_id >= Some(row.id) {
            return Err(self
                .pages
                .fault(leaf.page, "a table's rows are out of order"));
        }
        self.row_bytes = self.row_bytes.saturating_add(row.length);
        if self.row_bytes > self.pages.bytes() {
            let fault = || {
                self.pages
                    .fault(leaf.page, "its rows claim more bytes than it has")
            };
            return Err(self.pages.cut().unwrap_or_else(fault));
        }
        self.last_id = Some(row.id);
        Ok(row)
    }

    /// After a cut. A page that leads to others may lie later in the file than they do, so this
    /// goes on with the leaves that `is_own` knows, for as long as no row is missing.
    pub fn salvage(&mut self, is_own: impl Fn(&Row<'_>) -> bool) {
        let (mut leaf, mut found) = (Leaf::default(), Vec::new());
        for page in 2..=self.pages.count() {
            if self.is_taken.get(page as usize) != Some(&true)
                && leaf.read(self.pages, page) == Ok(true)
                && let Some(last) = leaf.cells().checked_sub(1)
                && let [Ok(first), Ok(last)] = [0, last].map(|index| leaf.row(self.pages, index))
                && is_own(&first)
            {
                found.push((first.id, last.id, page));
            }
        }
        found.sort_unstable();
        let mut before = self.last_id.unwrap_or(0);
        found.retain(|&(first, last, _)| {
            let is_next = before.checked_add(1) == Some(first);
            before = if is_next { last } else { before };
            is_next
        });
        self.waiting = found.iter().rev().map(|(.., page)| *page).collect();
    }

    /// False if it has been taken before.
    fn take(&mut self, page: u32) -> bool {
        let index = page as usize;
        if self.is_taken.len() <= index {
            self.is_taken.resize(index + 1, false);
        }
        !std::mem::replace(&mut self.is_taken[index], true)
    }
}
