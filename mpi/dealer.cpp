#include "mpi/dealer.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace oncoscale::mpi {
namespace {

/// A piece is at most this much of a rank's fair share, so that a rank at a quarter of the speed ends one in
/// time.
constexpr double kLargestPiece = 1.0 / 6;

}  // namespace

void Dealer::Hand::add_back(const Card& card) {
  cards.push_back(card);
  units += card.span.size();
  cost += card.unit_cost * static_cast<double>(card.span.size());
}

Dealer::Card Dealer::Hand::take_front(std::int64_t count) {
  Card taken = cards.front();
  taken.span.end = std::min(taken.span.end, taken.span.begin + count);
  cards.front().span.begin = taken.span.end;
  if (cards.front().span.size() == 0) cards.pop_front();
  units -= taken.span.size();
  cost = units == 0 ? 0 : cost - taken.unit_cost * static_cast<double>(taken.span.size());
  return taken;
}

Dealer::Card Dealer::Hand::take_back(std::int64_t count) {
  Card taken = cards.back();
  taken.span.begin = std::max(taken.span.begin, taken.span.end - count);
  cards.back().span.end = taken.span.begin;
  if (cards.back().span.size() == 0) cards.pop_back();
  units -= taken.span.size();
  cost = units == 0 ? 0 : cost - taken.unit_cost * static_cast<double>(taken.span.size());
  return taken;
}

Loads::Loads(int ranks) {
  for (int rank = 0; rank < ranks; ++rank) lightest_.emplace(0, rank);
}

int Loads::add_to_lightest(double cost) {
  const auto [load, rank] = lightest_.top();
  lightest_.pop();
  lightest_.emplace(load + cost, rank);
  return rank;
}

Dealer::Dealer(const std::vector<Work>& work, int ranks, Dealing dealing) : dealing_(dealing), hands_(ranks) {
  if (dealing == Dealing::balanced) {
    cut(work);
  } else {
    for (const Work& item : work) {
      for (const Span& span : item.spans)
        hands_.at(dealing == Dealing::in_order ? 0 : item.rank).add_back({span, item.unit_cost});
    }
  }
  for (int rank = 0; rank < ranks; ++rank) by_weight_.emplace(hands_[rank].cost, hands_[rank].units, -rank);
}

void Dealer::cut(const std::vector<Work>& work) {
  std::vector<std::pair<double, const Work*>> items;
  double total = 0;
  for (const Work& item : work) {
    double& cost = items.emplace_back(0, &item).first;
    for (const Span& span : item.spans) cost += item.unit_cost * static_cast<double>(span.size());
    total += cost;
  }
  std::ranges::stable_sort(items, std::greater{}, [](const auto& item) { return item.first; });

  const auto ranks = static_cast<double>(hands_.size());
  for (const auto& [cost, item] : items) {
    Hand rest;
    for (const Span& span : item->spans) {
      if (span.size() > 0) rest.add_back({span, item->unit_cost});
    }
    undealt_units_ += rest.units;
    const double count = cost > 0 ? std::min(ranks, std::ceil(cost / (kLargestPiece * total / ranks))) : 1;
    const auto each = static_cast<std::int64_t>(std::ceil(static_cast<double>(rest.units) / count));
    while (rest.units > 0) {
      std::vector<Card>& piece = pieces_.emplace_back();
      for (std::int64_t room = each; room > 0 && rest.units > 0;)
        room -= piece.emplace_back(rest.take_front(room)).span.size();
    }
  }
  std::ranges::reverse(pieces_);
}

void Dealer::change(int rank, const std::function<void(Hand&)>& step) {
  Hand& hand = hands_[rank];
  auto weight = by_weight_.extract({hand.cost, hand.units, -rank});
  step(hand);
  weight.value() = {hand.cost, hand.units, -rank};
  by_weight_.insert(std::move(weight));
}

void Dealer::steal(int thief) {
  std::deque<Card> taken;
  change(-std::get<int>(*by_weight_.rbegin()), [&](Hand& victim) {
    const double keep = victim.cost / 2;
    while (victim.units > 0 && (taken.empty() || victim.cost - victim.cards.back().unit_cost >= keep)) {
      const auto units = static_cast<std::int64_t>((victim.cost - keep) / victim.cards.back().unit_cost);
      taken.push_front(victim.take_back(std::max<std::int64_t>(1, units)));
    }
  });
  change(thief, [&](Hand& hand) {
    for (const Card& card : taken) hand.add_back(card);
  });
}

void Dealer::put_largest_first(int rank) {
  std::ranges::stable_sort(hands_[rank].cards, std::greater{}, &Card::unit_cost);
}

std::vector<Span> Dealer::draw(int rank, std::int64_t units) {
  if (dealing_ == Dealing::in_order) std::tie(rank, units) = std::pair(0, 1);
  if (hands_[rank].units == 0 && pieces_.empty() && dealing_ != Dealing::assigned) steal(rank);
  // What is drawn cannot be stolen, so draws shrink towards the end and the ranks finish together.
  const std::int64_t ranks = std::ssize(hands_);
  units = std::min(units, (hands_[rank].units + (undealt_units_ + ranks - 1) / ranks + 3) / 4);
  std::vector<Span> spans;
  change(rank, [&](Hand& hand) {
    for (; hand.units < units && !pieces_.empty(); pieces_.pop_back()) {
      for (const Card& card : pieces_.back()) {
        hand.add_back(card);
        undealt_units_ -= card.span.size();
      }
    }
    while (units > 0) units -= spans.emplace_back(hand.take_front(units).span).size();
  });
  return spans;
}

}  // namespace oncoscale::mpi
