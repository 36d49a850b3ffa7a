#include "mpi/dealer.hpp"

#include <algorithm>
#include <cmath>
#include <queue>

namespace oncoscale::mpi {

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
    balance(work);
    return;
  }
  for (const Work& item : work) {
    for (const Span& span : item.spans)
      hands_.at(dealing == Dealing::in_order ? 0 : item.rank).add_back({span, item.unit_cost});
  }
}

void Dealer::balance(const std::vector<Work>& work) {
  const auto ranks = static_cast<int>(hands_.size());
  double total = 0;
  for (const Work& item : work) {
    for (const Span& span : item.spans) total += item.unit_cost * static_cast<double>(span.size());
  }

  struct Piece {
    std::vector<Card> cards;
    double cost = 0;
  };
  std::vector<Piece> pieces;
  for (const Work& item : work) {
    Hand rest;
    for (const Span& span : item.spans) {
      if (span.size() > 0) rest.add_back({span, item.unit_cost});
    }
    const auto fair_units = static_cast<std::int64_t>(std::ceil(total / ranks / item.unit_cost));
    while (rest.units > 0) {
      Piece& piece = pieces.emplace_back();
      for (std::int64_t room = fair_units; room > 0 && rest.units > 0;) {
        const std::int64_t taken = piece.cards.emplace_back(rest.take_front(room)).span.size();
        piece.cost += item.unit_cost * static_cast<double>(taken);
        room -= taken;
      }
    }
  }
  std::ranges::stable_sort(pieces, std::greater{}, &Piece::cost);

  Loads loads(ranks);
  for (const Piece& piece : pieces) {
    const int rank = loads.add_to_lightest(piece.cost);
    for (const Card& card : piece.cards) hands_[rank].add_back(card);
  }
}

void Dealer::steal(Hand& thief) {
  Hand& victim =
      *std::ranges::max_element(hands_, {}, [](const Hand& h) { return std::pair(h.cost, h.units); });
  const double keep = victim.cost / 2;
  std::vector<Card> taken;
  while (victim.units > 0 && (taken.empty() || victim.cost - victim.cards.back().unit_cost >= keep)) {
    const auto units = static_cast<std::int64_t>((victim.cost - keep) / victim.cards.back().unit_cost);
    taken.push_back(victim.take_back(std::max<std::int64_t>(1, units)));
  }
  std::for_each(taken.rbegin(), taken.rend(), [&](const Card& card) { thief.add_back(card); });
}

void Dealer::put_largest_first(int rank) {
  std::ranges::stable_sort(hands_[rank].cards, std::greater{}, &Card::unit_cost);
}

std::vector<Span> Dealer::draw(int rank, std::int64_t units) {
  Hand& hand = hands_[dealing_ == Dealing::in_order ? 0 : rank];
  if (dealing_ == Dealing::in_order) units = 1;
  if (hand.units == 0 && dealing_ != Dealing::assigned) steal(hand);
  // What is drawn cannot be stolen, so draws shrink towards the end and the ranks finish together.
  units = std::min(units, (hand.units + 3) / 4);
  std::vector<Span> spans;
  while (units > 0) units -= spans.emplace_back(hand.take_front(units).span).size();
  return spans;
}

}  // namespace oncoscale::mpi
