#include "mpi/coordinator.hpp"

namespace oncoscale::mpi {

Coordinator::Coordinator(Channel& channel, int ranks, std::vector<Work> work, Dealing dealing,
                         std::int64_t first_units, OnResult on_result)
    : channel_(channel), ranks_(ranks), on_result_(std::move(on_result)) {
  for (Work& each : work) {
    Item& item = open_[each.item];
    item.receipts = std::move(each.receipts);
    item.brief = std::move(each.brief);
    for (const Span& span : each.spans) item.undelivered += span.size();
    units_total_ += item.undelivered;
    // An item with no units left still needs a rank to settle it, so it is dealt as one token unit.
    if (item.undelivered == 0) each.spans = {{each.item, 0, 1}};
  }
  dealer_.emplace(work, ranks, dealing);
  for (int rank = 0; rank < ranks; ++rank) grant(rank, first_units);
  if (open_.empty()) end();
}

void Coordinator::grant(int rank, std::int64_t units) {
  if (ended_) return;
  const std::vector<Span> drawn = dealer_->draw(rank, units);
  std::vector<Span> spans;
  std::vector<std::string> briefs;
  for (const Span& span : drawn) {
    const auto item = open_.find(span.item);
    if (item == open_.end()) continue;  // it failed on some rank
    if (item->second.undelivered == 0) {
      channel_.send(rank, pack(Note::complete, span.item, item->second.receipts));
    } else {
      spans.push_back(span);
      briefs.push_back(std::exchange(item->second.brief, {}));
    }
  }
  channel_.send(rank, pack(Note::grant, briefs, spans, drawn.empty(), dealer_->load(rank) > 0));
}

void Coordinator::end() {
  if (std::exchange(ended_, true)) return;
  for (int rank = 0; rank < ranks_; ++rank) channel_.send(rank, pack(Note::end));
}

void Coordinator::handle(int from, Note note, Unpacker& fields) {
  switch (note) {
    case Note::ask:
      if (fields.get<bool>()) dealer_->put_largest_first(from);
      grant(from, fields.get<std::int64_t>());
      units_processed_ += fields.get<std::int64_t>();
      break;
    case Note::deliver:
      if (const auto found = open_.find(fields.get<std::int64_t>()); found != open_.end()) {
        Item& item = found->second;
        item.undelivered -= fields.get<std::int64_t>();
        item.receipts.push_back(fields.get<std::string>());
        // The rank that did the last unit has the item open and its end in cache.
        if (item.undelivered == 0 && !ended_)
          channel_.send(from, pack(Note::complete, found->first, item.receipts));
      }
      break;
    case Note::settle:
      if (const auto item = fields.get<std::int64_t>(); open_.erase(item) == 1) {
        if (open_.empty()) end();
        on_result_(item, fields.get<std::string_view>());
      }
      break;
    case Note::advance:
      bytes_processed_ += fields.get<std::int64_t>();
      break;
    case Note::halt:
      end();
      break;
    case Note::leave:
      ++left_;
      channel_.send(from, pack(Note::close));
      break;
    default:
      fail("rank {} sent a message that is not for the coordinator", from);
  }
}

}  // namespace oncoscale::mpi
