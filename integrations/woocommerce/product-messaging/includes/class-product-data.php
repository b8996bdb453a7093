<?php

namespace ProductMessaging;

use WC_Product;
use WP_Term;

/**
 * A product as the server reads it.
 */
final class Product_Data {
	public static function build( WC_Product $product ): array {
		$parent = $product->get_parent_id() ? wc_get_product( $product->get_parent_id() ) : null;
		return array(
			'product_id' => $product->get_id(),
			// A variation without a SKU would otherwise show its parent's, and replace the parent in the catalogue.
			'sku'        => $product->get_sku( 'edit' ),
			'name'       => self::text( $product->get_name() ),
			'parent_sku' => $parent ? $parent->get_sku() : null,
		) + self::facts( $product );
	}

	/**
	 * What an order's line and the catalogue share. A variation has its parent's terms.
	 */
	public static function facts( WC_Product $product ): array {
		$owner = $product->get_parent_id() ?: $product->get_id();
		$name  = fn( WP_Term $term ) => self::text( $term->name );
		return array(
			'brand'      => array_map( $name, self::terms( $owner, 'product_brand' ) )[0] ?? null,
			'url'        => $product->get_permalink(),
			'image_url'  => $product->get_image_id() ? ( wp_get_attachment_image_url( $product->get_image_id(), 'woocommerce_single' ) ?: null ) : null,
			'categories' => array_map( array( self::class, 'path' ), self::terms( $owner, 'product_cat' ) ),
			'tags'       => array_map( $name, self::terms( $owner, 'product_tag' ) ),
		);
	}

	/**
	 * @return WP_Term[]
	 */
	private static function terms( int $product_id, string $taxonomy ): array {
		$terms = get_the_terms( $product_id, $taxonomy );
		return is_array( $terms ) ? array_values( $terms ) : array();
	}

	private static function path( WP_Term $category ): string {
		$names = array( $category->name );
		foreach ( get_ancestors( $category->term_id, 'product_cat', 'taxonomy' ) as $id ) {
			array_unshift( $names, get_term( $id )->name ?? '' );
		}
		return self::text( implode( ' > ', array_filter( $names, 'strlen' ) ) );
	}

	private static function text( string $html ): string {
		return html_entity_decode( $html, ENT_QUOTES | ENT_HTML5, 'UTF-8' );
	}
}
