<?php

namespace ProductMessaging;

use Automattic\WooCommerce\Utilities\OrderUtil;
use RuntimeException;
use Throwable;

/**
 * Sends past orders and the catalogue when the server asks. The server keeps the cursor, so any run can resume.
 */
final class Batches {
	private Client $client;
	private array $sizes = array(
		'orders'   => 50,
		'products' => 200,
	);

	public function __construct( Client $client ) {
		$this->client = $client;
	}

	public function send( array $requests, int $deadline ): void {
		$is_known = fn( $request ) => isset( $this->sizes[ $request['kind'] ] );
		while ( time() < $deadline && $request = current( array_filter( $requests, $is_known ) ) ) {
			$kind = $request['kind'];
			$ids  = self::ids( $kind, (int) $request['after'], $this->sizes[ $kind ] );
			list( $items, $skipped ) = self::items( $kind, $ids );

			$batch = compact( 'items', 'skipped' ) + array(
				'request' => $request['id'],
				'after'   => $request['after'],
				'last'    => $ids ? end( $ids ) : $request['after'],
				'done'    => count( $ids ) < $this->sizes[ $kind ],
			);
			try {
				$requests = $this->client->post_batch( $batch );
			} catch ( Request_Failed $error ) {
				if ( 413 !== $error->getCode() ) {
					throw $error;
				}
				if ( count( $ids ) > 1 ) {
					$this->sizes[ $kind ] = intdiv( count( $ids ), 2 );
					continue;
				}
				Status::note_error( $error, "#{$batch['last']}" );
				$batch['items']   = array();
				$batch['skipped'] = 1;
				$requests         = $this->client->post_batch( $batch );
			}
		}
	}

	/**
	 * By SQL, since WooCommerce's queries cannot start after an id.
	 *
	 * @return int[]
	 */
	private static function ids( string $kind, int $after, int $limit ): array {
		global $wpdb;

		if ( 'products' === $kind ) {
			$rows = "$wpdb->posts WHERE post_type IN ('product', 'product_variation') AND post_status NOT IN ('auto-draft', 'trash')";
		} elseif ( OrderUtil::custom_orders_table_usage_is_enabled() ) {
			$rows = "{$wpdb->prefix}wc_orders WHERE type = 'shop_order'";
		} else {
			$rows = "$wpdb->posts WHERE post_type = 'shop_order'";
		}
		$ids = $wpdb->get_col( $wpdb->prepare( "SELECT id FROM $rows AND id > %d ORDER BY id LIMIT %d", $after, $limit ) );
		// Otherwise an error would read as the end of the list.
		if ( $wpdb->last_error ) {
			throw new RuntimeException( $wpdb->last_error );
		}
		return array_map( 'intval', $ids );
	}

	/**
	 * @return array{0: array, 1: int} The items, and how many could not be built.
	 */
	private static function items( string $kind, array $ids ): array {
		Plugin::forget_loaded_objects();
		$items   = array();
		$skipped = 0;
		foreach ( $ids as $id ) {
			try {
				$item = 'products' === $kind ? Product_Data::build( wc_get_product( $id ) ) : Order_Data::find( $id );
				if ( $item ) {
					Client::json( $item );
					$items[] = $item;
				}
			} catch ( Throwable $error ) {
				Status::note_error( $error, "#$id" );
				++$skipped;
			}
		}
		return array( $items, $skipped );
	}
}
