//! What the pane shows and what its keys do. It touches neither the terminal nor the disk.

#[cfg(test)]
mod tests;

use ratatui::Frame;
use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span, Text};

use super::desktop::Opener;
use super::jobs::{self, Job, Tone, one_line};
use super::rows::{self, Item, Rows, SourceLocation};
use crate::history::State;
use crate::report::{Report, render};

#[derive(Debug, PartialEq)]
pub enum PaneAction {
    Quit,
    Open(SourceLocation, Opener),
}

#[derive(Debug, Default)]
pub struct Pane {
    /// A message shown in place of the key help until the next key press.
    pub notice: Option<String>,
    title: String,
    has_colour: bool,
    /// Newest first.
    jobs: Vec<Job>,
    /// The job that the user moved to. Without one, the pane follows [`jobs::most_relevant`].
    pinned: Option<u64>,
    shown: Option<Job>,
    report: Option<Report>,
    shows_warnings: bool,
    /// The rows and the width they were laid out for. Cleared when the content changes.
    rows: Option<(u16, Rows)>,
    selected: usize,
    top: usize,
    page: usize,
    drawn_age: String,
}

impl Pane {
    pub fn new(title: String, has_colour: bool) -> Self {
        Self { title, has_colour, ..Self::default() }
    }

    pub fn show(&mut self, jobs: Vec<Job>, load: impl Fn(u64) -> Option<Report>) {
        self.jobs = jobs;
        self.choose(load);
    }

    pub fn has_seen_end_of(&self, id: u64) -> bool {
        let mut jobs = self.jobs.iter();
        jobs.any(|job| job.id() == id && job.state != State::Running)
    }

    /// Whether the timer or age on screen is out of date.
    pub fn has_stale_time(&self, now: f64) -> bool {
        let mut shown = self.shown.iter();
        shown.any(|job| job.state == State::Running || job.age(now) != self.drawn_age)
    }

    pub fn press(
        &mut self,
        key: KeyEvent,
        load: impl Fn(u64) -> Option<Report>,
    ) -> Option<PaneAction> {
        self.notice = None;
        let is_control = key.modifiers.contains(KeyModifiers::CONTROL);
        match key.code {
            KeyCode::Char('c') if is_control => return Some(PaneAction::Quit),
            KeyCode::Char('q') | KeyCode::Esc => return Some(PaneAction::Quit),
            KeyCode::Enter => return self.open(Opener::XcodeOrEditor),
            KeyCode::Char('e') => return self.open(Opener::Editor),
            KeyCode::Char('w') => {
                self.shows_warnings = !self.shows_warnings;
                self.reset_view();
            }
            KeyCode::Left | KeyCode::Char('h') => self.step(1),
            KeyCode::Right | KeyCode::Char('l') => self.step(-1),
            KeyCode::End => self.pinned = None,
            KeyCode::Up | KeyCode::Char('k') => self.select(-1),
            KeyCode::Down | KeyCode::Char('j') => self.select(1),
            KeyCode::PageUp => self.scroll(-self.page.cast_signed()),
            KeyCode::PageDown | KeyCode::Char(' ') => self.scroll(self.page.cast_signed()),
            _ => {}
        }
        self.choose(load);
        None
    }

    pub fn draw(&mut self, frame: &mut Frame, now: f64) {
        let width = usize::from(frame.area().width.saturating_sub(2));
        let (headline, context, style) = match &self.shown {
            Some(job) => {
                self.drawn_age = job.age(now);
                let failing =
                    jobs::still_failing(&self.jobs, job).filter(|_| self.pinned.is_none());
                let (headline, tone) = jobs::banner(job, failing, now);
                (headline, self.context(job), tone_style(tone))
            }
            None => ("No builds yet".to_owned(), self.title.clone(), Style::new()),
        };
        let [headline, context] = [headline, context].map(|text| {
            let rows = rows::wrap(&text, width).into_iter();
            let rows = rows.map(|row| row.replace('\u{a0}', " "));
            rows.take(4).collect::<Text>()
        });
        let length = |text: &Text| Constraint::Length(text.height() as u16);
        let one = Constraint::Length(1);
        let body = Constraint::Fill(1);
        let areas = Layout::vertical([length(&headline), length(&context), one, body, one, one]);
        let areas: [Rect; 6] = areas.areas(frame.area());
        let banner = style.bold().reversed();
        frame.buffer_mut().set_style(areas[0], banner);
        let [top, beneath, _, body, job_row, keys] =
            areas.map(|area| area.inner(Margin::new(1, 0)));
        frame.render_widget(headline, top);
        frame.render_widget(context.dim(), beneath);
        frame.render_widget(self.body(body), body);
        frame.render_widget(self.job_row(width), job_row);
        frame.render_widget(self.keys(width), keys);
        if !self.has_colour {
            for cell in &mut frame.buffer_mut().content {
                cell.fg = Color::Reset;
            }
        }
    }

    fn choose(&mut self, load: impl Fn(u64) -> Option<Report>) {
        let pinned = self.jobs.iter().find(|job| Some(job.id()) == self.pinned);
        let job = pinned.or(jobs::most_relevant(&self.jobs)).cloned();
        if job != self.shown {
            let ended = job.iter().find(|job| matches!(job.state, State::Ended(_)));
            self.report = ended.and_then(|job| load(job.id()));
            self.shown = job;
            self.shows_warnings = false;
            self.reset_view();
        }
    }

    fn reset_view(&mut self) {
        (self.rows, self.selected, self.top) = (None, 0, 0);
    }

    fn position(&self) -> usize {
        let is_shown = |job| Some(job) == self.shown.as_ref();
        self.jobs.iter().position(is_shown).unwrap_or(0)
    }

    /// Moves `by` jobs into the past.
    fn step(&mut self, by: isize) {
        if let Some(job) = self.jobs.get(self.position().saturating_add_signed(by)) {
            self.pinned = (Some(job) != jobs::most_relevant(&self.jobs)).then_some(job.id());
        }
    }

    fn items(&self) -> &[Item] {
        self.rows.as_ref().map_or(&[], |(_, rows)| &rows.items)
    }

    /// Moves the cursor. Past the first or last item, it scrolls instead.
    fn select(&mut self, by: isize) {
        let next = self.selected.checked_add_signed(by);
        let Some((next, item)) = next.and_then(|next| Some((next, self.items().get(next)?))) else {
            self.top = self.top.saturating_add_signed(by);
            return;
        };
        let rows = item.rows.clone();
        // Keep the row above the item visible too, since it may hold the file's name.
        let top = self.top.max(rows.end.saturating_sub(self.page));
        (self.selected, self.top) = (next, top.min(rows.start.saturating_sub(1)));
    }

    fn scroll(&mut self, by: isize) {
        self.top = self.top.saturating_add_signed(by);
        let above = self.items().partition_point(|item| item.rows.end <= self.top);
        self.selected = above.min(self.items().len().saturating_sub(1));
    }

    fn open(&mut self, opener: Opener) -> Option<PaneAction> {
        let location = self.items().get(self.selected)?.location.clone();
        self.notice = location.is_none().then(|| "It names no file.".to_owned());
        Some(PaneAction::Open(location?, opener))
    }

    fn context(&self, job: &Job) -> String {
        let project = &job.entry.project;
        let name = project.file_name().map_or(project.clone(), Into::into);
        let mut brief = Report { job: Some(job.id()), ..Report::default() };
        if let Some(report) = &self.report {
            (brief.context, brief.seconds) = (report.context.clone(), report.seconds);
        }
        brief.context.project = Some(name);
        let line = render::context_line(&brief);
        let age = (job.state != State::Running).then_some(self.drawn_age.as_str());
        // Non-breaking spaces keep each part on one row.
        let parts = line.split(" · ").chain(age);
        let parts: Vec<String> = parts.map(|part| part.replace(' ', "\u{a0}")).collect();
        parts.join("\u{a0}· ")
    }

    fn lay_out(&self, width: u16) -> Rows {
        let mut rows = Rows::new(width.into());
        match (&self.report, &self.shown) {
            (Some(report), _) if self.shows_warnings => rows.warnings(report),
            (Some(report), _) => rows.causes(report),
            (None, Some(job)) if job.entry.step.is_empty() => {}
            (None, Some(job)) if job.state == State::Running => rows.remark(&job.entry.step),
            (None, Some(job)) => rows.remark(&format!("Last step: {}", job.entry.step)),
            (None, None) => rows.remark("Builds and tests appear here as they start."),
        }
        rows
    }

    fn body(&mut self, area: Rect) -> Text<'static> {
        let laid_out = self.rows.take().filter(|(width, _)| *width == area.width);
        let laid_out = laid_out.unwrap_or_else(|| (area.width, self.lay_out(area.width)));
        let (_, rows) = self.rows.insert(laid_out);
        // The last row is kept to say how many more there are.
        self.page = usize::from(area.height).saturating_sub(1).max(1);
        self.top = self.top.min(rows.lines.len().saturating_sub(self.page));
        let cursor = rows.items.get(self.selected).map(|item| item.rows.start);
        let visible = rows.lines.iter().enumerate().skip(self.top).take(self.page);
        let mut text: Text = visible
            .map(|(index, line)| {
                let mut line = line.clone();
                if let Some(gutter) = line.spans.first_mut().filter(|_| Some(index) == cursor) {
                    *gutter = "❯ ".cyan().bold();
                }
                line
            })
            .collect();
        let below = rows.lines.len().saturating_sub(self.top + self.page);
        if below > 0 {
            text.push_line(format!("↓ {}", crate::text::count(below, "more row")).dim());
        }
        text
    }

    /// The row of recent jobs, oldest first, always including the one shown.
    fn job_row(&self, width: usize) -> Line<'static> {
        let digits = self.jobs.first().map_or(1, |job| job.id().to_string().len());
        let room = (width / (digits + 4)).max(1);
        let skipped = (self.position() + 1).saturating_sub(room);
        let jobs = self.jobs.iter().skip(skipped).take(room).rev();
        jobs.map(|job| {
            let label = format!("{} {}", job.symbol(), job.id());
            if Some(job) == self.shown.as_ref() {
                Span::styled(format!("[{label}]"), tone_style(job.tone()).bold())
            } else {
                Span::styled(format!(" {label} "), tone_style(job.tone()))
            }
        })
        .collect()
    }

    fn keys(&self, width: usize) -> Line<'static> {
        if let Some(notice) = &self.notice {
            return rows::clip(&one_line(notice), width).yellow().into();
        }
        let has_warnings = self.report.iter().any(|report| !report.warnings.is_empty());
        let keys = [
            (true, "q quit"),
            (self.shows_warnings, "w back"),
            (has_warnings && !self.shows_warnings, "w warnings"),
            (!self.items().is_empty(), "enter open"),
            (self.pinned.is_some(), "end follow"),
            (self.jobs.len() > 1, "←→ jobs"),
            (self.items().len() > 1, "↑↓ move"),
        ];
        let mut line = String::new();
        for (_, key) in keys.into_iter().filter(|(applies, _)| *applies) {
            if line.chars().count() + key.chars().count() <= width {
                line = format!("{line}{key}  ");
            }
        }
        line.dim().into()
    }
}

fn tone_style(tone: Tone) -> Style {
    Style::new().fg(match tone {
        Tone::Good => Color::Green,
        Tone::Bad => Color::Red,
        Tone::Unsure => Color::Yellow,
        Tone::Busy => Color::Cyan,
    })
}
